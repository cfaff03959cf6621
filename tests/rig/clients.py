"""An independent client, aiomqtt, behind calls that block."""

import asyncio
import contextlib
import json
import threading

import aiomqtt

from tests.rig.processes import until


class Client:
    """Subscribes to the daemon's topics, and keeps all that it hears."""

    def __init__(self, port, topic="priorwatch/#", qos=1, **options):
        self.heard = []
        self._port, self._topic, self._qos, self._options = port, topic, qos, options
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)

    def __enter__(self):
        self._thread.start()
        self._wait(self._connect())
        return self

    def __exit__(self, *_):
        self._wait(self._disconnect())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def publish(self, topic, *payloads, qos=1, retain=False):
        self.publish_all([(topic, payload) for payload in payloads], qos, retain)

    def publish_all(self, messages, qos=1, retain=False):
        async def each():
            for topic, payload in messages:
                await self._client.publish(topic, payload, qos, retain)

        self._wait(each())

    def payloads(self, start):
        """Those heard so far under `priorwatch/<start>`, decoded; None for an empty one."""
        found = [m.payload for m in list(self.heard) if f"{m.topic}/".startswith(f"priorwatch/{start}/")]
        return [json.loads(p) if p.startswith(b"{") else p.decode() or None for p in found]

    def expect(self, start, count=1):
        """Wait for this many, and return all that there are."""
        until(lambda: len(self.payloads(start)) >= count, explain=lambda: f"{start}: {self.payloads(start)[-5:]}")
        return self.payloads(start)

    def _wait(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(120)

    async def _connect(self):
        self._client = await aiomqtt.Client("127.0.0.1", self._port, **self._options).__aenter__()
        self._listening = asyncio.create_task(self._listen())
        await self._client.subscribe(self._topic, self._qos)

    async def _listen(self):
        with contextlib.suppress(aiomqtt.MqttError):
            async for message in self._client.messages:
                self.heard.append(message)

    async def _disconnect(self):
        self._listening.cancel()
        with contextlib.suppress(aiomqtt.MqttError):
            await self._client.__aexit__(None, None, None)
