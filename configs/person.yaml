# Upright people, by gradient features and additive nodes, then a verifier.
name: person
label: person
min_size: 64
least_height: 56
least_label: 40
overlap: 0.4

sets:
  - {name: inria_train, objects: 1, background: 0.2, least_background: 200, hold_out: 0.1, validate: true}
  - {name: streets, background: 0.25, hold_out: 0.1, validate: true}
  - {name: backgrounds, background: 0.55, hold_out: 0.05, validate: true}

augmentation: {tilt_spread: 2.5, stretch: 0.08, cut_share: 0.05, cover_share: 0.1, damage_share: 0.3}

features: {kind: gradients, cell: 4, orientations: 8, signed: false}

tree:
  window: [32, 12]
  levels: [[position], [scale], [position], [scale]]
  choices:
    - {kind: additive, size: 1}
    - {kind: additive, size: 3}
  candidate_cost: 1000
  loss: 0.02
  objects: 30000
  background: 30000
  penalty: 0.3
  bootstrap: 1
  support: 0.7

verifiers:
  - crop: [64, 32]
    object_height: 48
    jitter: 0.04
    layers: [[4, 2, 1, 16], [3, 2, 1, 32], [3, 1, 1, 32], [3, 2, 1, 48], [3, 2, 1, 64], [3, 2, 1, 96], [3, 2, 1, 96]]
    steps: 14000
    mining_passes: 4
    carry: 1
