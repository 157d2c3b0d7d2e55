# The default face model: a gated backbone, the tree of its heads, and two verifiers.
name: face
label: face
min_size: 32
least_height: 32
least_label: 17
overlap: 0.4
slack: 0.6
false_alarms: 0.01

# The colour sets are as scripts/shrink_sets.py writes them.
sets:
  - {name: colour_wider, objects: 0.34, background: 0.19, hold_out: 0.1, validate: true}
  - {name: colour_groups, objects: 0.22, background: 0.11}
  - {name: colour_classrooms, objects: 0.04, background: 0.02}
  - {name: colour_people, objects: 0.04, background: 0.12}
  - {name: colour_sports, objects: 0.05, background: 0.13}
  - {name: colour_masks, objects: 0.06, background: 0.02}
  - {name: colour_everyday, objects: 0.015, background: 0.13, hold_out: 0.08, validate: true}
  - {name: colour_stock, objects: 0.04, background: 0.05}
  - {name: colour_portraits, objects: 0.09, background: 0.01, hold_out: 0.03}
  - {name: colour_fairface, objects: 0.06, hold_out: 0.15}
  - {name: colour_things, objects: 0.005, background: 0.12, hold_out: 0.08, validate: true}
  - {name: colour_pets, background: 0.035}
  - {name: colour_hands, background: 0.015}
  - {name: profiles, objects: 0.04}
  - {name: backgrounds, background: 0.05, hold_out: 0.1, validate: true}

augmentation:
  {tilt_spread: 7, tilt_limit: 55, tilt_share: 0.18, turn_share: 0.15, stretch: 0.06, cut_share: 0.08, cover_share: 0.1,
   damage_share: 0.26, grey_share: 0.2, tint_share: 0.1}

# A layer is [kernel side, stride, padding, channels].
features:
  kind: filters
  colour: true
  layers: [[3, 2, 1, 16], [3, 2, 1, 32], [3, 2, 1, 32], [3, 1, 1, 32]]
  gated_layers: [[3, 1, 1, 48], [3, 1, 1, 64], [3, 1, 1, 144], [1, 1, 0, 128]]
  batch: 384
  steps: 9969

tree:
  levels: [[position, scale]]
  gate_score: 0.3
  candidates: 16

verifiers:
  - crop: [32, 32]
    object_height: 20
    jitter: 0.065
    layers: [[3, 2, 1, 32], [3, 2, 1, 48], [3, 1, 1, 48], [3, 2, 1, 96], [3, 1, 1, 96], [4, 1, 0, 128]]
    landmark_weight: 0.6
    batch: 1024
    steps: 22872
    mining_passes: 2
    least_score: -0.4
    vouch: 0.3
  - crop: [56, 56]
    object_height: 28
    jitter: 0.045
    layers:
      [[3, 2, 1, 32], [3, 1, 1, 32], [3, 2, 1, 64], [3, 1, 1, 64], [3, 1, 1, 64], [3, 2, 1, 128], [3, 1, 1, 128],
       [3, 2, 1, 192], [4, 1, 0, 192]]
    landmark_weight: 0.3
    batch: 768
    steps: 18695
    mining_passes: 2
    carry: 0.25
    sure: 3.2
    recheck: [-1, 4]
