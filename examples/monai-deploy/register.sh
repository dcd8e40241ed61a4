#!/bin/sh
# Tells the Informatics Gateway about the PACS and our AE title, then gives the Workflow Manager the workflow.
# Usage: register.sh GATEWAY_URL WORKFLOW_MANAGER_URL PACS_IP PACS_PORT PACS_AE_TITLE
set -eu
gateway=$1 manager=$2 address=$3 port=$4 title=$5
post() { curl --fail-with-body --silent --show-error --header 'Content-Type: application/json' --data "$2" "$1"; echo; }

pacs="\"name\": \"PACS\", \"aeTitle\": \"$title\", \"hostIp\": \"$address\""
post "$gateway/config/source" "{$pacs}"
post "$gateway/config/destination" "{$pacs, \"port\": $port}"
# A study is complete after 30 quiet seconds. Enhanced SR is ignored, so that a report does not start another run.
post "$gateway/config/ae" '{"name": "MEDVQA", "aeTitle": "MEDVQA", "grouping": "0020,000D", "timeout": 30,
    "ignoredSopClasses": ["1.2.840.10008.5.1.4.1.1.88.22"]}'
post "$manager/workflows" "@$(dirname "$0")/workflow.json"
