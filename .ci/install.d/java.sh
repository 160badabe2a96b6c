#!/usr/bin/env bash
# The Spark tests start a cluster themselves, on loopback.
set -euo pipefail
command -v java >/dev/null && exit
apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends default-jre-headless
