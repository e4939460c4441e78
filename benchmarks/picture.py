"""Makes the README's moving picture: a run's policy in simulation, from consecutive starts.

otil demo --out runs/demo && python benchmarks/picture.py runs/demo/run docs/pick.gif
"""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image

from otil_ros.report.film import Film
from otil_ros.report.videos import posed
from otil_ros.runs.run import Run
from otil_ros.sim.rollout import evaluate
from otil_ros.sim.target import target_of

SIZE, COLOURS = (400, 300), 128
STRIDE = 2  # Steps from one frame to the next. It plays in real time.
REST = 1.5  # Seconds that are shown after the task is done.


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--episodes", type=int, default=2)
    parser.add_argument("--seed", type=int, default=0, help="the first start")
    args = parser.parse_args()

    run = Run(args.run)
    target = target_of(run.about)
    result = evaluate(target.env, run.policy(), args.episodes, args.seed)
    model, clips = posed(target, result.episodes)
    film, frames = Film(model, clips, (2 * SIZE[0], 2 * SIZE[1])), []
    for clip, steps_done in zip(clips, result.returns, strict=True):
        count = len(clip["qpos"])
        end = min(count, round(count - steps_done + REST * float(clip["rate"])))
        frames += [Image.fromarray(film.frame(clip, at)).reduce(2) for at in range(0, end, STRIDE)]
    palette = Image.fromarray(np.vstack(frames[::10])).quantize(COLOURS, Image.Quantize.MAXCOVERAGE)
    first, *rest = (each.quantize(palette=palette, dither=Image.Dither.NONE) for each in frames)
    period = 1000 * STRIDE / float(clips[0]["rate"])
    first.save(args.out, append_images=rest, save_all=True, duration=period, loop=0)
    print(f"{args.out}: {args.out.stat().st_size:,} bytes; successes: {result.successes}")


if __name__ == "__main__":
    main()
