"""Print each alarm as it changes: python subscriber.py [HOST [PORT]]. Needs aiomqtt."""

import asyncio
import json
import sys

import aiomqtt


async def main(host="localhost", port="1883"):
    async with aiomqtt.Client(host, int(port)) as client:
        await client.subscribe("priorwatch/alarm/#", qos=1)
        async for message in client.messages:
            if message.payload:  # An empty one says that the stream is gone.
                alarm = json.loads(message.payload)
                print(f"{alarm['state']}: {alarm['message']}", flush=True)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
