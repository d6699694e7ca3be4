"""A consumer of the engine's MQTT messages."""

import json
import threading
import uuid

import paho.mqtt.client as mqtt

from support.processes import until


class Subscriber:
    """It reconnects by itself. `messages` holds (topic, payload, message) in the order of arrival."""

    def __init__(self, port, topic="eegscreen/#", prepare=lambda client: None):
        self.messages, self._port, self._subscribed = [], port, threading.Event()
        self.client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2, uuid.uuid4().hex[:20], clean_session=False)
        self.client.reconnect_delay_set(1, 1)
        self.client.on_connect = lambda client, *_: client.subscribe(topic, 1)
        self.client.on_subscribe = lambda *_: self._subscribed.set()
        self.client.on_message = lambda _, __, m: self.messages.append((m.topic, json.loads(m.payload or "null"), m))
        prepare(self.client)

    def __enter__(self):
        self.client.connect("127.0.0.1", self._port)
        self.client.loop_start()
        assert self._subscribed.wait(10)
        return self

    def __exit__(self, *_):
        self.client.disconnect()
        self.client.loop_stop()

    def of(self, kind, **fields):
        """The payloads under topics that end in `kind`, and have these values."""
        payloads = (payload for topic, payload, _ in list(self.messages) if payload and topic.endswith(f"/{kind}"))
        return [payload for payload in payloads if all(payload.get(key) == value for key, value in fields.items())]

    def wait(self, kind, count=1, seconds=40, **fields):
        return until(lambda: len(found := self.of(kind, **fields)) >= count and found, seconds)
