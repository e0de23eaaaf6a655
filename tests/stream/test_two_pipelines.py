from tests.support.commands import error_line


def test_a_second_topic_is_refused_the_namespace(pipeline, pipelines, services):
    pipeline.send(30)
    pipeline.drain()
    other = pipelines(
        services.bootstrap, services.redis_url, namespace=pipeline.settings["namespace"]
    )
    other.send(10)
    assert "its own SENTUIT_NAMESPACE" in error_line(other.run("run", "--drain"))
    pipeline.assert_exact()


def test_a_second_group_is_refused_the_output_topic(pipeline):
    pipeline.send(30)
    pipeline.drain()
    assert "another SENTUIT_OUTPUT_TOPIC" in error_line(
        pipeline.run("run", "--drain", group="intruder")
    )
    pipeline.assert_exact()


def test_a_second_output_is_refused_the_group(pipeline):
    pipeline.start().ready()
    finished = pipeline.run("run", "--only", "label", output_topic=f"{pipeline.output}2")
    assert "another SENTUIT_GROUP" in error_line(finished)


def test_two_redis_servers_each_get_all_the_counts(pipeline, own_redis):
    pipeline.start().ready()
    pipeline.start("--only", "count", redis_url=own_redis.url).ready()
    pipeline.send(120)
    pipeline.counted()
    pipeline.assert_exact()
    pipeline.use(own_redis)
    pipeline.counted()
    pipeline.assert_exact()
