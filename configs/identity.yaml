# The face embedding, models/identity/face.npz. docs/identities.md says what --data must hold.
method: embedding
teacher: mobilefacenet/mobilefacenet.param
sets:
  - {name: families, share: 0.23}
  - {name: cfp, share: 0.09}
  - {name: colour_portraits, share: 0.18}
  - {name: colour_fairface, share: 0.16, hold_out: 0.15}
  - {name: colour_groups, share: 0.19}
  - {name: colour_wider, share: 0.08}
  - {name: colour_stock, share: 0.03}
  - {name: colour_classrooms, share: 0.025}
  - {name: colour_masks, share: 0.015}
  - {name: families_held_out, hold_out: 1}
  - {name: cfp_held_out, hold_out: 1}
min_height: 32
side: 64
layers:  # side, stride, padding, channels
  - [4, 2, 1, 48]
  - [3, 2, 1, 96]
  - [3, 1, 1, 96]
  - [3, 1, 1, 96]
  - [3, 2, 1, 144]
  - [3, 1, 1, 144]
  - [3, 1, 1, 144]
  - [3, 1, 1, 144]
  - [3, 2, 1, 192]
  - [3, 1, 1, 192]
  - [3, 1, 1, 192]
  - [3, 1, 0, 256]
  - [2, 1, 0, 512]
steps: 12000
rate: 0.006
batch: 768
fresh: 160
pool: 64000
