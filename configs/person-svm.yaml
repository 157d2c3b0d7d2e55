# Upright people, by gradient features and additive nodes, then two verifiers.
name: person-svm
label: person
min_size: 64
least_height: 56
least_label: 40
overlap: 0.4

# The sets ending in _pedestrians are made by `scripts/label_people.py --pedestrians`.
sets:
  - {name: inria_train_pedestrians, objects: 0.6, background: 0.3, hold_out: 0.1, validate: true}
  - {name: wider_train_pedestrians, objects: 0.25, background: 0.12, hold_out: 0.15, validate: true}
  - {name: groups_pedestrians, objects: 0.15, background: 0.08}
  - {name: streets, background: 0.15, hold_out: 0.1, validate: true}
  - {name: backgrounds, background: 0.35, hold_out: 0.05, validate: true}

augmentation: {tilt_spread: 2.5, stretch: 0.08, cut_share: 0.05, cover_share: 0.1, damage_share: 0.3}

features: {kind: gradients, cell: 4, orientations: 8, signed: false}

tree:
  window: [32, 12]
  levels: [[position], [scale], [position], [scale]]
  choices:
    - {kind: additive, size: 1}
    - {kind: additive, size: 3}
  candidate_cost: 1000
  loss: 0.015
  objects: 30000
  background: 30000
  penalty: 0.3
  bootstrap: 1
  candidates: 500
  support: 0.7

verifiers:
  - crop: [64, 32]
    object_height: 48
    jitter: 0.04
    layers: [[4, 2, 1, 16], [3, 2, 1, 32], [3, 1, 1, 32], [3, 2, 1, 48], [3, 2, 1, 64], [3, 2, 1, 96], [3, 2, 1, 96]]
    steps: 30000
    mining_passes: 3
    least_score: -3
  - crop: [80, 40]
    object_height: 62
    jitter: 0.04
    layers: [[4, 2, 1, 16], [3, 2, 1, 32], [3, 1, 1, 32], [3, 2, 1, 64], [3, 1, 1, 64], [3, 2, 1, 96], [3, 2, 0, 96], [3, 2, 1, 128]]
    steps: 22000
    mining_passes: 3
    near_miss: 0.35
    carry: 0.7
