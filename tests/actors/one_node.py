"""A script that is one node of a `LoopbackCluster`, until its input ends."""

import json
import os
import socket
import sys
from pathlib import Path
from unittest import mock

from morpheus_ray.actors import local_ray

CONFIG = {
    "enable_worker_prestart": False,
    "prestart_worker_first_driver": False,
    "health_check_initial_delay_ms": 0,
    "health_check_period_ms": 500,
    "metrics_report_interval_ms": 1000,
}


def _serve(folder, head, cpus, labelled, dashboard, variables):
    from ray._private.node import Node as RayNode
    from ray._private.parameter import RayParams

    class QuietNode(RayNode):
        def start_api_server(self, **options):
            if dashboard:
                with mock.patch.dict(os.environ, local_ray.daemon_variables(Path(folder))):
                    super().start_api_server(**options)

    Path(folder).mkdir()
    os.environ.update(variables, TMPDIR=os.environ["TMPDIR"] if head else folder)
    with socket.create_server(("127.0.0.1", 0)) as free:
        of_head = {"include_dashboard": dashboard, "dashboard_port": free.getsockname()[1], "_system_config": CONFIG}
    parameters = RayParams(
        num_cpus=cpus,
        num_gpus=0,
        labels={"morpheus-ray/role": "simulation"} if labelled else None,
        node_ip_address="127.0.0.1",
        object_store_memory=100 * 2**20,
        temp_dir=folder,
        no_monitor=True,
        include_log_monitor=False,
        dashboard_agent_listen_port=0,
        min_worker_port=0,
        max_worker_port=0,
        **{"gcs_address": head} if head else of_head,
    )
    node = QuietNode(parameters, head=not head)
    facts = {"id": node.node_id, "address": node.address, "metrics_port": node.metrics_export_port}
    facts |= {"dashboard": node.webui_url, "logs": node.get_logs_dir_path(), "scratch": os.environ["TMPDIR"]}
    print(json.dumps(facts), flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    _serve(**json.loads(sys.argv[1]))
