# Settings for `streamdet detect --config`, with the defaults. docs/settings.md explains each. Flags win over this file.
# For several sources, see docs/cameras.md.

# source: rtsp://user:password@camera.example/stream
timeout: 10
reconnect: .inf
# start: 1:30
# end: 2:00
# every: 4

model: face
# min_size: 32
# threshold: {face: 0.5}
full_scan: false
thorough: false
# workers: 2

# tracks:
#   lost: 4

# zones:
#   - {name: door, box: [0.6, 0.1, 0.3, 0.9]}
#   - {name: poster, ignore: true, polygon: [[40, 60], [200, 60], [200, 300], [40, 300]]}

# events: events.jsonl
appearances: false
# snapshots: snapshots
# clips: clips
clip_before: 5
clip_after: 5
# keep_days: 30
# keep_gb: 20
# output: annotated.mp4
# quality: 70
mute: false
work_map: false
preview: false
preview_host: 127.0.0.1
# preview_port: 8080
# preview_key: choose-a-long-secret
overwrite: false
quiet: false
