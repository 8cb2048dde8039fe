"""Sprat's benchmark, and the models that it shares with the tests."""

import os

# Each library reads its switch when it is first imported, so they are set before anything else.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
