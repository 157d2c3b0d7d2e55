# The default face model: learned filters, a g-network designed on them, and two verifiers.
name: face
label: face
min_size: 32
least_height: 32
least_label: 15
false_alarms: 0.01
oversize_cost: 5

sets:
  - {name: wider_train, objects: 0.36, background: 0.30, hold_out: 0.12, validate: true}
  - {name: groups, objects: 0.25, background: 0.22}
  - {name: portraits, objects: 0.15, hold_out: lfw}
  - {name: profiles, objects: 0.10}
  - {name: occluded, objects: 0.05, background: 0.02}
  - {name: everyday, objects: 0.01, background: 0.18}
  - {name: fairface, objects: 0.08, hold_out: 0.15}
  - {name: backgrounds, background: 0.27, hold_out: 0.2, validate: true}

augmentation: {tilt_spread: 7, tilt_limit: 50, tilt_share: 0.2, cut_share: 0.1, cover_share: 0.15, damage_share: 0.3}

# A layer is [kernel side, stride, padding, channels].
features:
  kind: filters
  layers: [[4, 2, 1, 16], [3, 2, 1, 16], [3, 2, 1, 32], [3, 1, 1, 32], [3, 1, 1, 32], [3, 1, 1, 32], [1, 1, 0, 64]]
  steps: 120000

tree:
  window: [3, 3]
  levels: [[position], [scale]]
  octave: [0, 1.2]
  choices:
    - {kind: additive, size: 1}
    - {kind: additive, size: 2}
    - {kind: additive, size: 4}
    - {kind: gaussian, size: 8}
  candidate_cost: 300
  loss: 0.015
  objects: 80000
  background: 80000
  candidates: 55

verifiers:
  - crop: [32, 32]
    object_height: 19
    jitter: 0.08
    layers: [[4, 2, 1, 16], [3, 2, 1, 32], [3, 2, 1, 48], [3, 1, 1, 48], [4, 1, 0, 96]]
    steps: 60000
    mining_passes: 5
    least_score: -3
    vouch: 0.7
  - crop: [40, 40]
    object_height: 24
    jitter: 0.055
    layers: [[4, 2, 1, 32], [3, 2, 1, 48], [3, 1, 1, 48], [3, 2, 1, 96], [3, 1, 1, 96], [3, 2, 1, 96], [3, 1, 0, 128]]
    steps: 80000
    mining_passes: 5
    carry: 0.3
