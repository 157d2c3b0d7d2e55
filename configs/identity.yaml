# The shipped face embedding, models/identity/face.npz. It needs a GPU. docs/identities.md says what --data must hold.
method: embedding
teacher: mobilefacenet/mobilefacenet.param
sets:
  - {name: families, share: 0.21, pull: 0.3}
  - {name: cfp, share: 0.11, pull: 0.8}
  - {name: colour_portraits, share: 0.19, hold_out: 0.03}
  - {name: colour_fairface, share: 0.15, hold_out: 0.15, thresholds: true}
  - {name: colour_groups, share: 0.19}
  - {name: colour_wider, share: 0.08, hold_out: 0.1}
  - {name: colour_stock, share: 0.03}
  - {name: colour_people, share: 0.02, hold_out: 0.35}
  - {name: colour_classrooms, share: 0.01, hold_out: 0.7}
  - {name: colour_masks, share: 0.01}
  - {name: families_held_out, hold_out: 1, thresholds: true}
  - {name: cfp_held_out, hold_out: 1, thresholds: true}
min_height: 40
blended: 0.55
turned: 0.3
side: 64
layers:  # side, stride, padding, channels
  - [4, 2, 1, 48]
  - [3, 2, 1, 96]
  - [3, 1, 1, 96]
  - [3, 1, 1, 96]
  - [3, 2, 1, 160]
  - [3, 1, 1, 160]
  - [3, 1, 1, 160]
  - [3, 1, 1, 160]
  - [3, 2, 1, 192]
  - [3, 1, 1, 192]
  - [3, 1, 1, 192]
  - [3, 1, 0, 256]
  - [2, 1, 0, 512]
steps: 16816
rate: 0.005
batch: 768
fresh: 192
pool: 30000
