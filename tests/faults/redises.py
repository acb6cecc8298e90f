"""This module runs a Redis with a replica and a Sentinel, on loopback."""

from contextlib import suppress

import redis

from tests.support.redis_servers import RedisServer
from tests.support.relay import Relay
from tests.support.waiting import until

SERVICE = "arena"


class Redises:
    """Everyone reaches each server through a relay, which is what Sentinel knows it by."""

    def __init__(self, folder, stack):
        self.relays = [stack.enter_context(Relay()) for _ in range(2)]
        self.servers = []
        for number, relay in enumerate(self.relays):
            settings = ["appendonly yes", "appendfsync always", 'save ""', f"replica-announce-port {relay.port}"]
            self.servers.append(stack.enter_context(RedisServer(folder / f"redis-{number}", *settings)))
            relay.target = f"127.0.0.1:{self.servers[-1].port}"
        self.servers[1].client.replicaof("127.0.0.1", self.relays[0].port)
        until(self.servers[0].has_replica)
        watch = [f"sentinel monitor {SERVICE} 127.0.0.1 {self.relays[0].port} 1"]
        watch += [f"sentinel down-after-milliseconds {SERVICE} 5000", f"sentinel failover-timeout {SERVICE} 5000"]
        self.sentinel = stack.enter_context(RedisServer(folder / "sentinel", *watch, sentinel=True))
        self.url = f"redis+sentinel://127.0.0.1:{self.sentinel.port}/{SERVICE}"

    @property
    def primary(self):
        """This is the primary's position in `servers` and `relays`."""
        port = self.sentinel.client.sentinel_master(SERVICE)["port"]
        return [relay.port for relay in self.relays].index(port)

    def are_whole(self):
        with suppress(redis.RedisError):
            replicas = self.sentinel.client.sentinel_slaves(SERVICE)
            return self.servers[self.primary].has_replica() and any(each["flags"] == "slave" for each in replicas)
        return False
