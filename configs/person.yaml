# People in any pose, whole or not: a gated backbone, the tree of its heads, and two verifiers.
name: person
label: person
start: person-start.npz
min_size: 64
least_height: 48
least_label: 44
overlap: 0.55
slack: 0.55
false_alarms: 0.04

# The sets that end in _people, but for the first, are made by scripts/label_people.py.
sets:
  - {name: colour_people, objects: 0.27, background: 0.09, hold_out: 0.02}
  - {name: inria_train_people, objects: 0.13, background: 0.12, hold_out: 0.1, validate: true}
  - {name: colour_wider_people, objects: 0.11, background: 0.07, hold_out: 0.1, validate: true}
  - {name: colour_groups_people, objects: 0.17, background: 0.04, hold_out: 0.05, validate: true}
  - {name: colour_stock_people, objects: 0.09, background: 0.05, hold_out: 0.08, validate: true}
  - {name: colour_sports_people, objects: 0.06, background: 0.09}
  - {name: colour_everyday_people, objects: 0.09, background: 0.2, hold_out: 0.08, validate: true}
  - {name: colour_portraits_people, objects: 0.07}
  - {name: colour_things_people, objects: 0.01, background: 0.15, hold_out: 0.08, validate: true}
  - {name: colour_pets, background: 0.03}
  - {name: streets, background: 0.03, hold_out: 0.1, validate: true}
  - {name: backgrounds, background: 0.13, hold_out: 0.1, validate: true}

augmentation:
  {tilt_spread: 2.5, tilt_limit: 20, tilt_share: 0.03, stretch: 0.08, cut_share: 0.08, cut_boxes: true, cover_share: 0.03,
   damage_share: 0.2, grey_share: 0.15, tint_share: 0.04}

# A layer is [kernel side, stride, padding, channels].
features:
  kind: filters
  colour: true
  layers: [[3, 2, 1, 16], [3, 2, 1, 32], [3, 2, 1, 48], [3, 1, 1, 48]]
  gated_layers: [[3, 1, 1, 64], [3, 1, 1, 64], [3, 1, 1, 64], [1, 1, 0, 128]]
  tile: 4
  batch: 64
  steps: 10000

tree:
  levels: [[position, scale]]
  gate_score: -1
  candidates: 70

verifiers:
  - crop: [48, 48]
    object_height: 33
    object_width: 24
    jitter: 0.06
    proposed: 0.75
    layers: [[3, 2, 1, 32], [3, 2, 1, 48], [3, 1, 1, 48], [3, 2, 1, 96], [3, 1, 1, 96], [3, 2, 1, 128], [3, 1, 0, 128]]
    landmark_weight: 0
    near_miss: 0.33
    mining_passes: 2
    batch: 192
    steps: 4000
    least_score: -2
    vouch: 0.1
  - crop: [56, 56]
    object_height: 41
    object_width: 30
    jitter: 0.05
    proposed: 0.7
    layers:
      [[3, 2, 1, 32], [3, 2, 1, 48], [3, 1, 1, 48], [3, 2, 1, 96], [3, 1, 1, 96], [3, 1, 1, 96], [3, 2, 1, 160],
       [3, 1, 1, 160], [4, 1, 0, 160]]
    landmark_weight: 0
    near_miss: 0.33
    mining_passes: 1
    batch: 192
    steps: 12000
    carry: 0.4
    blend: 0.3
    recheck: [-1, 3]
