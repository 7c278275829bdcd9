"""Programs: what a call computes, apart from any array or device."""
