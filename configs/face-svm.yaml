# Faces seen from the front, by gradient features and SVM nodes alone. It trains without torch.
name: face-svm
label: face
min_size: 32
least_height: 36
least_label: 24
false_alarms: 0.02

sets:
  - {name: wider_train, objects: 0.15, background: 0.25, hold_out: 0.12, validate: true}
  - {name: groups, objects: 0.25, background: 0.15}
  - {name: portraits, objects: 0.60, hold_out: lfw}
  - {name: everyday, background: 0.15}
  - {name: backgrounds, background: 0.45, hold_out: 0.2, validate: true}

augmentation: {tilt_spread: 5, cut_share: 0.04, cover_share: 0.03, damage_share: 0.3}

features: {kind: gradients, cell: 4, orientations: 6, signed: true}

tree:
  window: [16, 14]
  tilt: [-22, 22]
  view: [-0.55, 0.55]
  levels: [[position], [position], [scale], [scale]]
  choices:
    - {kind: additive, size: 3}
    - {kind: gaussian, size: 10}
    - {kind: gaussian, size: 32}
  candidate_cost: 700
  loss: 0.018
  penalty: 0.5
  objects: 100000
  background: 40000
  bootstrap: 1
  support: 0.7
