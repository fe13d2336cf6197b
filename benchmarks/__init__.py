"""Some peers send telemetry by default. This turns it off before any benchmark imports them."""

import os
import sys

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
sys.modules["openvino_telemetry"] = None  # OpenVINO and NNCF use a stub when they cannot import it
