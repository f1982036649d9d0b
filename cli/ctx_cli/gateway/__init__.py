"""Start and stop the gateway, and open its panel. The gateway itself is `ctx_gateway`."""
