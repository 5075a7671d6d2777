"""Progress, audits, training and downloads."""

from typing import Annotated

import polars as pl
from fastapi import APIRouter, Body, Response

from flowsift.errors import InputError
from flowsift.evaluation import audit
from flowsift.jobs.workbench.finish import Trained, answers_csv
from flowsift.web.routes import Bench, Now, Reply, Tab
from flowsift.workspace.audits import start_audit

router = APIRouter()

OUTLIERS_SHOWN = 8


@router.get("/progress")
def progress(now: Now) -> Reply:
    outlook = now.lookout.outlook()
    oddest = pl.Series("flow_id", outlook.unseen_outliers[:OUTLIERS_SHOWN], pl.Int64)
    points = outlook.map.with_columns(
        unseen=pl.col("flow_id").is_in(outlook.unseen_outliers.tolist()),
        answered=pl.col("flow_id").is_in(now.log.single_answers().tolist()),
    )
    return {
        "advice": outlook.advice,
        "ready": outlook.ready,
        "answers": outlook.answers,
        "discoveries": [[each.name, each.benign, each.answers] for each in outlook.discoveries],
        "movement": outlook.movement,
        "unexplored": outlook.unexplored,
        "unseen_outliers": len(outlook.unseen_outliers),
        "oddest": now.listed(oddest.to_frame()),
        "map": points.rows(named=True),
        "tally": now.tally(),
    }


@router.get("/audits")
def audits(now: Now) -> Reply:
    return {"reports": audit.reports(now.learner), "tally": now.tally()}


@router.post("/audits")
def new_audit(now: Now, by: Tab, size: Annotated[int, Body(embed=True, ge=1, le=10_000)]) -> Reply:
    start_audit(now.workspace, size, by=by)
    return audits(now)


@router.get("/detector")
def detector(bench: Bench, now: Now) -> Reply:
    if not (trained := bench.trained):
        return {"detector": None, "tally": now.tally()}
    described = {
        "current": trained.is_current(now.learner.labels),
        "labels": trained.labels,
        "alerts": trained.alerts,
        "expected": trained.detector.expected and trained.detector.expected._asdict(),
        "files": [{"name": name, "bytes": len(data)} for name, data in trained.files.items()],
        "top_alerts": now.listed(trained.top_alerts),
    }
    return {"detector": described, "tally": now.tally()}


@router.post("/detector")
def train(
    bench: Bench, now: Now, false_alarms: Annotated[float, Body(embed=True, gt=0, lt=1)]
) -> Reply:
    bench.trained = Trained.of(now.learner, false_alarms=false_alarms)
    return detector(bench, now)


@router.get("/detector/{name}")
def detector_file(bench: Bench, name: str) -> Response:
    if not bench.trained or name not in bench.trained.files:
        raise InputError("There is no such file yet. Train the detector first.")
    return _download(name, bench.trained.files[name], "application/octet-stream")


@router.get("/answers.csv")
def answers_file(now: Now) -> Response:
    return _download("answers.csv", answers_csv(now.workspace).encode(), "text/csv")


def _download(name: str, content: bytes, media_type: str) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(content, headers=headers, media_type=media_type)
