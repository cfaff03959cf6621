"""aiomqtt and River's GaussianScorer, as one would write it. It stores nothing."""

import asyncio
import json
import logging
import sys
from collections import defaultdict

import aiomqtt
from river.anomaly import GaussianScorer


async def main(port):
    scorers = defaultdict(GaussianScorer)
    logging.getLogger("mqtt").setLevel(logging.ERROR)
    async with (
        aiomqtt.Client("127.0.0.1", port, protocol=aiomqtt.ProtocolVersion.V5) as client,
        asyncio.TaskGroup() as tasks,
    ):
        await client.subscribe("bench/#", qos=1)
        async for message in client.messages:
            name = message.topic.value.removeprefix("bench/").replace("s/", "m/")
            scorer, x = scorers[name], json.loads(message.payload)["v"]
            score = scorer.score_one(None, x)
            scorer.learn_one(None, x)
            posterior = {"stream": name, "mean": scorer.gaussian.mu, "sd": scorer.gaussian.sigma}
            decision = {"stream": name, "value": x, "score": score, "decision": "H1" if score > 0.9973 else "H0"}
            await client.publish(f"priorwatch/posterior/{name}", json.dumps(posterior))
            # Waiting for each acknowledgement in turn would be a hundred times slower.
            tasks.create_task(client.publish(f"priorwatch/decision/{name}", json.dumps(decision), qos=message.qos))


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1])))
