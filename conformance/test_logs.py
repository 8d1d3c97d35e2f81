"""`logs` against moto's CloudWatch Logs."""

import time

from stack import Stack


def test_the_lines_of_two_tasks_come_once_and_in_order(ecsmith_bin, moto, tmp_path):
    stack = Stack(ecsmith_bin, moto, tmp_path, "web.yaml")
    (tmp_path / "ecsmith.yaml").write_text(
        "name: shop\nnetwork: {zones: 1, nat: none}\nservices: {web: {image: web}}"
    )
    stack.up()
    family = stack.run("status")["services"][0]["task_definition"]
    definition = moto.client("ecs").describe_task_definition(taskDefinition=family)["taskDefinition"]
    options = definition["containerDefinitions"][0]["logConfiguration"]["options"]
    logs, start = moto.client("logs"), int(time.time() * 1000) - 60_000
    # More than the 10,000 that one page holds.
    for offset, task in enumerate(["aa11", "bb22"]):
        stream = {
            "logGroupName": options["awslogs-group"],
            "logStreamName": f"{options['awslogs-stream-prefix']}/web/{task}",
        }
        logs.create_log_stream(**stream)
        events = [
            {"timestamp": start + number, "message": f"n{number}x"} for number in range(offset, 10_200, 2)
        ]
        logs.put_log_events(**stream, logEvents=events)

    def messages(*flags):
        return [line["message"] for line in stack.run("logs", "web", *flags)["lines"]]

    assert messages() == [f"n{number}x" for number in range(10_200)]
    assert messages("--filter", "n77x") == ["n77x"]
