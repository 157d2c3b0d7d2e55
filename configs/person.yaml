# People in any pose, whole or not: a gated backbone, the tree of its heads, and two verifiers.
name: person
label: person
min_size: 64
least_height: 48
least_label: 28
overlap: 0.49
false_alarms: 0.02

# The sets are made by scripts/label_people.py.
sets:
  - {name: colour_people_people, objects: 0.22, background: 0.15, hold_out: 0.38, validate: true}
  - {name: colour_wider_people, objects: 0.15, background: 0.1, hold_out: 0.13, validate: true}
  - {name: colour_sports_people, objects: 0.15, background: 0.08}
  - {name: colour_groups_people, objects: 0.12, background: 0.03}
  - {name: colour_everyday_people, objects: 0.1, background: 0.16, hold_out: 0.08, validate: true}
  - {name: colour_stock_people, objects: 0.05, background: 0.04}
  - {name: colour_portraits_people, objects: 0.04}
  - {name: colour_classrooms_people, objects: 0.03}
  - {name: colour_masks_people, objects: 0.02}
  - {name: colour_things_people, objects: 0.01, background: 0.17, hold_out: 0.08, validate: true}
  - {name: colour_pets_people, background: 0.03}
  - {name: inria_train_people, objects: 0.11, background: 0.08, hold_out: 0.1, validate: true}
  - {name: streets_people, background: 0.04, hold_out: 0.1, validate: true}
  - {name: backgrounds_people, background: 0.12, hold_out: 0.1, validate: true}

augmentation:
  {tilt_spread: 3, tilt_limit: 25, tilt_share: 0.05, stretch: 0.1, cut_share: 0.1, cut_boxes: true, cover_share: 0.05,
   damage_share: 0.25, grey_share: 0.2, tint_share: 0.06}

# A layer is [kernel side, stride, padding, channels].
features:
  kind: filters
  colour: true
  layers: [[3, 2, 1, 16], [3, 2, 1, 32], [3, 2, 1, 48], [3, 1, 1, 48]]
  gated_layers: [[3, 1, 1, 64], [3, 1, 1, 64], [3, 1, 1, 96], [3, 1, 1, 96], [1, 1, 0, 128]]
  batch: 192
  steps: 20000

tree:
  levels: [[position, scale]]
  gate_score: -2
  candidates: 60

verifiers:
  - crop: [48, 48]
    object_height: 36
    object_width: 26
    jitter: 0.06
    layers: [[3, 2, 1, 32], [3, 2, 1, 48], [3, 1, 1, 48], [3, 2, 1, 96], [3, 1, 1, 96], [3, 2, 1, 128], [3, 1, 0, 128]]
    landmark_weight: 0
    near_miss: 0.33
    mining_passes: 3
    batch: 768
    steps: 20000
    least_score: -4
  - crop: [64, 64]
    object_height: 48
    object_width: 34
    jitter: 0.045
    layers:
      [[3, 2, 1, 32], [3, 2, 1, 64], [3, 1, 1, 64], [3, 2, 1, 128], [3, 1, 1, 128], [3, 1, 1, 128], [3, 2, 1, 160],
       [4, 1, 0, 160]]
    landmark_weight: 0
    near_miss: 0.33
    mining_passes: 3
    batch: 640
    steps: 20000
    carry: 0.4
    sure: 5
    blend: 0.35
