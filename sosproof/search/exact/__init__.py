"""From the floating-point solution of an SDP to an exact one."""
