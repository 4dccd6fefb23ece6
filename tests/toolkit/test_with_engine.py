from morpheus_ray.engine.launch import Launch, engine_version, launch
from morpheus_ray.toolkit.simulator import SimulationResult
from tests.toolkit.workbench import MODEL, Workbench


class EngineBench(Workbench):
    async def simulate(self, request, attempt_dir):
        with (attempt_dir / "stdout.log").open("w") as stdout, (attempt_dir / "stderr.log").open("w") as stderr:
            code = launch(Launch(attempt_dir / "model.xml", attempt_dir, seed=request.seed), stdout, stderr)
        return SimulationResult(code, False, 0.0, "builtin", engine_version("builtin"))


def test_a_broken_model_is_repaired_looked_at_and_scored(tmp_path):
    bench = EngineBench(tmp_path)
    broken = bench.attempt(model=MODEL.replace("space.x", "speed"))
    assert not broken.ok
    assert "model.xml:13: error: " in broken.stderr_tail
    assert bench.evaluate_technical_run().total_score == 0

    with_warning = MODEL.replace("<Diffusion ", '<Diffusion colour="red" ')
    assert bench.attempt(model=with_warning).ok
    assert bench.sample_output_images(limit=2).images[1].name == "attempts/attempt_002/plot_00010.png"
    evaluation = bench.evaluate_technical_run()
    assert (evaluation.total_score, evaluation.breakdown.latest_primary_plot_within_last_time) == (7, True)
