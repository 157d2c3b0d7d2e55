# The first stage of person.yaml, whose networks start from this model: see models/person.md.
name: person
label: person
min_size: 64
least_height: 40
least_label: 26
overlap: 0.5
slack: 0.55
false_alarms: 0.04

# The sets that end in _people, but for the first, are made by scripts/label_people.py.
sets:
  - {name: colour_people, objects: 0.3, background: 0.1, hold_out: 0.02}
  - {name: inria_train_people, objects: 0.17, background: 0.14, hold_out: 0.1, validate: true}
  - {name: colour_wider_people, objects: 0.14, background: 0.08, hold_out: 0.1, validate: true}
  - {name: colour_groups_people, objects: 0.16, background: 0.04, hold_out: 0.05, validate: true}
  - {name: colour_sports_people, objects: 0.1, background: 0.1}
  - {name: colour_everyday_people, objects: 0.07, background: 0.17, hold_out: 0.08, validate: true}
  - {name: colour_portraits_people, objects: 0.05}
  - {name: colour_things_people, objects: 0.01, background: 0.16, hold_out: 0.08, validate: true}
  - {name: streets, background: 0.05, hold_out: 0.1, validate: true}
  - {name: backgrounds, background: 0.16, hold_out: 0.1, validate: true}

augmentation:
  {tilt_spread: 2.5, tilt_limit: 20, tilt_share: 0.03, stretch: 0.08, cut_share: 0.08, cut_boxes: true, cover_share: 0.03,
   damage_share: 0.2, grey_share: 0.15, tint_share: 0.04}

# A layer is [kernel side, stride, padding, channels].
features:
  kind: filters
  colour: true
  layers: [[3, 2, 1, 16], [3, 2, 1, 32], [3, 2, 1, 48], [3, 1, 1, 48]]
  gated_layers: [[3, 1, 1, 48], [3, 1, 1, 64], [3, 1, 1, 64], [1, 1, 0, 128]]
  batch: 48
  steps: 18000

tree:
  levels: [[position, scale]]
  gate_score: -2
  candidates: 200

verifiers:
  - &first
    crop: [48, 48]
    object_height: 36
    object_width: 26
    jitter: 0.06
    layers: [[3, 2, 1, 32], [3, 2, 1, 48], [3, 1, 1, 48], [3, 2, 1, 96], [3, 1, 1, 96], [3, 2, 1, 128], [3, 1, 0, 128]]
    landmark_weight: 0
    near_miss: 0.33
    mining_passes: 2
    batch: 256
    steps: 14000
    least_score: -1.5
  - {<<: *first, least_score: -4, carry: 0.5, blend: 0.3}  # the same network again, on the box that it gave
