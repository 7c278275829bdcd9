"""The GPU back ends. The runtime imports one when its device is first asked for."""
