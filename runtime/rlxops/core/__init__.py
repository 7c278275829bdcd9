"""Arrays, devices and the native library: what `bind`, the back ends and the tools share."""
