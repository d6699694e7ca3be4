"""Where results go: MQTT, metrics and HTTP."""
