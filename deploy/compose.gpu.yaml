# docker compose -f compose.yaml -f compose.gpu.yaml up -d
services:
  engine:
    image: eegscreen:gpu
    build: {target: gpu}
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]
