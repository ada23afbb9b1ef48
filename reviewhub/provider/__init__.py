"""The SDK's adapter. It builds `beta.Agents(sdk)` and so on: `sdk.beta` would load every API."""

import sys

from reviewhub.provider.lazy_sdk import LazySdk

sys.meta_path.insert(0, LazySdk())
