# Orthanc routes every image to the listener, and gets a report back. First: medvqa package
# Then, here: ORTHANC_PASSWORD=... docker compose up, and upload studies at http://localhost:8042 as "orthanc".
services:
  orthanc:
    image: orthancteam/orthanc
    ports: ["127.0.0.1:8042:8042", "127.0.0.1:4242:4242"]
    environment:
      ORTHANC__REGISTERED_USERS: '{"orthanc": "${ORTHANC_PASSWORD:?choose a password}"}'
      ORTHANC__DICOM_MODALITIES: '{"medvqa": ["MEDVQA", "medvqa", 11112]}'
      ORTHANC__LUA_SCRIPTS: '["/route.lua"]'
    volumes: ["orthanc:/var/lib/orthanc/db", "./route.lua:/route.lua:ro"]
    depends_on:
      medvqa: {condition: service_healthy}

  medvqa:
    image: medvqa:cpu
    command: >
      listen --host 0.0.0.0 --port 11112 --allow ORTHANC --send-to ORTHANC@orthanc:4242
      --spool /var/holoscan/spool --quiet-seconds 10 --metrics-port 9464
    volumes: ["spool:/var/holoscan/spool"]
    read_only: true
    cap_drop: [ALL]
    restart: unless-stopped
    stop_grace_period: 2m
    healthcheck:
      test: [CMD, python3, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:9464/health')"]
      interval: 10s

volumes:
  orthanc:
  spool:
