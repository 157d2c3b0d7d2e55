# The shipped face embedding, models/identity/face.npz: half an hour on one core. identity.yaml is for a GPU.
method: embedding
teacher: mobilefacenet/mobilefacenet.param
sets:
  - {name: families, share: 0.27}
  - {name: cfp, share: 0.11}
  - {name: colour_portraits, share: 0.21}
  - {name: colour_fairface, share: 0.17, hold_out: 0.15, thresholds: true}
  - {name: colour_groups, share: 0.2}
  - {name: colour_stock, share: 0.04}
  - {name: families_held_out, hold_out: 1, thresholds: true}
  - {name: cfp_held_out, hold_out: 1, thresholds: true}
min_height: 44
blended: 0.3
side: 56
layers:  # side, stride, padding, channels
  - [4, 2, 1, 32]
  - [3, 2, 1, 64]
  - [3, 1, 1, 64]
  - [3, 2, 1, 128]
  - [3, 1, 1, 128]
  - [3, 1, 1, 128]
  - [3, 2, 1, 192]
  - [3, 1, 0, 192]
  - [2, 1, 0, 320]
steps: 7000
rate: 0.005
batch: 144
fresh: 4
pool: 48000
