"""What docker/ starts, run natively: two webs and two workers on their own PostgreSQL and Redis."""

import json
import re
import socket
from ipaddress import ip_address, ip_network
from types import SimpleNamespace

import httpx2
import pytest
from celery import Celery
from prometheus_client.parser import text_string_to_metric_families

from tests.browser.test_main_job import walk_the_main_job
from tests.deploy.proxy import tls_proxy
from tests.deploy.stack import DOCKER, Stack, compose, example_variables, final_stage
from tests.support.browser import chromium_page, follow, press
from tests.support.server import wait_for

MARKER = "Zq7marker"
FILLED = dict.fromkeys(example_variables(), "x")


def test_the_image_is_not_root_and_owns_each_volume():
    image, services = final_stage(), compose(FILLED)["services"]
    assert re.fullmatch(r"[1-9]\d+:[1-9]\d+", image["USER"])
    owned = image["RUN"].partition("install -d -o reviewhub")[2].split()
    assert {each.split(":")[1] for each in services["web"]["volumes"]} <= set(owned)


def test_only_the_proxy_is_published_and_whatever_stays_up_is_checked():
    services = compose(FILLED)["services"]
    assert [name for name, service in services.items() if "ports" in service] == ["caddy"]
    unchecked = [
        name for name, each in services.items() if "test" not in each.get("healthcheck", {})
    ]
    assert unchecked == ["migrate", "web"]
    assert "HEALTHCHECK" in final_stage()
    port = re.search(r"name web\s+port (\d+)", (DOCKER / "Caddyfile").read_text())[1]
    assert f"REVIEWHUB_PORT={port}" in final_stage()["ENV"]


def test_the_trusted_proxy_is_caddy_alone():
    file = compose(FILLED)
    caddy = file["services"]["caddy"]["networks"]["default"]["ipv4_address"]
    assert file["services"]["web"]["environment"]["REVIEWHUB_TRUSTED_PROXIES"] == caddy
    [network] = file["networks"]["default"]["ipam"]["config"]
    assert ip_address(caddy) in ip_network(network["subnet"])
    assert ip_address(caddy) not in ip_network(network["ip_range"])
    assert caddy != network["gateway"]


def test_each_example_variable_is_one_that_something_reads():
    known = (DOCKER / "compose.yaml").read_text()
    known += (DOCKER.parent / "docs" / "operations.md").read_text()
    names = re.findall(r"^(?:# )?([A-Z][A-Z0-9_]+)=", (DOCKER / ".env.example").read_text(), re.M)
    assert names
    assert [name for name in names if name not in known] == []


def ask(web, path, **options):
    url = f"http://127.0.0.1:{web.environment['REVIEWHUB_PORT']}{path}"
    with httpx2.Client(trust_env=False, timeout=120) as client:
        return client.request("POST" if "json" in options else "GET", url, **options)


def scrape(web):
    token = web.environment["REVIEWHUB_METRICS_TOKEN"]
    text = ask(web, "/metrics", headers={"Authorization": f"Bearer {token}"}).text
    samples = (each for family in text_string_to_metric_families(text) for each in family.samples)
    return {(each.name, *sorted(each.labels.values())): each.value for each in samples}


def lines(containers):
    """Fails on a line that is not JSON."""
    whole = (each.log.read_text().rpartition("\n")[0] for each in containers)
    return [json.loads(line) for text in whole for line in text.splitlines()]


def refuse_rows(stack, table, unless="false"):
    """PostgreSQL's error then quotes the row."""
    stack.sql(f"ALTER TABLE reviewhub_{table} ADD CONSTRAINT refuses CHECK ({unless}) NOT VALID")


@pytest.mark.postgres
def test_the_services_do_the_main_job_and_log_no_text_or_secret(tmp_path):
    listener = socket.create_server(("127.0.0.1", 0))
    url = f"https://localhost:{listener.getsockname()[1]}"
    with listener, Stack(tmp_path, url) as stack:
        stack.up()
        ports = [int(web.environment["REVIEWHUB_PORT"]) for web in stack.webs]
        link = stack.webs[0].run("reviewhub", "login-link").stdout.strip()
        with tls_proxy(listener, ports, tmp_path), chromium_page(ignore_https_errors=True) as page:
            walk_the_main_job(page, SimpleNamespace(first_link=link))
            both_report_the_same_metrics(stack)
            used = [each["value"] for each in page.context.cookies()]
            used += fail_with_private_text(stack, page, url)
        audit = stack.workers[0].run("reviewhub", "audit")
        assert audit.returncode == 0, audit.stdout + audit.stderr
        checks_notice_each_loss(stack)

    logged = lines([*stack.webs, *stack.workers])
    assert any(line.get("route") == "/link/<slug:token>/" for line in logged)
    everything = "".join(file.read_text() for file in tmp_path.glob("*.log"))
    secret = [value for name, value in stack.variables.items() if name != "REVIEWHUB_URL"]
    private = [MARKER, "Tuesday", "owner@example.com", "correct horse", link.split("/")[-2]]
    assert [each for each in (*secret, *private, *used) if each and each in everything] == []


def both_report_the_same_metrics(stack):
    calls = ("reviewhub_provider_request_seconds_count", "2xx", "local")
    workers = ("reviewhub_queue_workers", "withdrawals")
    wait_for(lambda: scrape(stack.webs[0])[workers] == 2)
    wait_for(lambda: scrape(stack.webs[0])[calls] == scrape(stack.webs[1])[calls] > 5)


def fail_with_private_text(stack, page, url):
    """In a page, the API, a job and Celery itself. Returns the token that it used."""
    web = stack.webs[0]
    scope, source = stack.sql("SELECT scope_id, id FROM reviewhub_source").split("|")
    assert page.goto(f"{url}/search/?q={MARKER}").status == 200
    assert page.goto(f"{url}/{MARKER}/").status == 404
    assert ask(web, f"/?q={MARKER}", headers={"Host": f"{MARKER}.invalid"}).status_code == 400

    token = web.run("reviewhub", "token", "create", "--scope", "releases", "--json").stdout
    token = json.loads(token)["token"]

    def propose(claim):
        body = {"claim": claim, "sourceId": source, "quote": "Friday"}
        headers = {"Authorization": f"Bearer {token}"}
        return ask(web, f"/api/v1/scopes/{scope}/proposals", json=body, headers=headers)

    proposed = propose(f"Nothing ships on Friday, says {MARKER}.")
    assert proposed.status_code == 201, proposed.text
    refuse_rows(stack, "revision", unless="confirmed_at IS NULL")
    page.goto(f"{url}/review/{proposed.json()['id']}/")
    press(page, "Approve and sign")
    wait_for(
        lambda: any(
            "Operation" in line["event"] and line["operation_id"] in line["event"]
            for line in lines(stack.workers)
            if line["level"] == "error" and "operation_id" in line
        )
    )

    refuse_rows(stack, "proposal")
    failed = propose(f"{MARKER} ships nothing on a Friday.")
    refuse_rows(stack, "source")
    page.goto(f"{url}/scopes/{scope}/sources/")
    follow(page, "Add a source")
    page.get_by_label("Or paste its text").fill(f"# {MARKER}\n\n{MARKER} again.\n")
    page.get_by_label("Title").fill(MARKER)
    with page.expect_response(lambda reply: reply.request.method == "POST") as posted:
        press(page, "Add source")
    assert (failed.status_code, posted.value.status) == (500, 500)
    for request_id in (failed.headers["x-request-id"], posted.value.headers["x-request-id"]):
        own = [line for line in lines(stack.webs) if line.get("request_id") == request_id]
        assert any("CheckViolation (23514)" in line.get("exception", "") for line in own)

    options = {"global_keyprefix": "reviewhub:"}
    broker = web.environment["REDIS_URL"]
    with Celery(broker=broker, set_as_current=False, broker_transport_options=options) as app:
        app.send_task("no.such.task", [MARKER], queue="bulk")
        app.send_task("reviewhub.run_operation", ["opn_1"], {MARKER: MARKER}, queue="bulk")
    for name in ("celery.worker.consumer.consumer", "celery.app.trace"):
        wait_for(lambda name=name: any(line["logger"] == name for line in lines(stack.workers)))
    return [token]


def checks_notice_each_loss(stack):
    web, worker = stack.webs[0], stack.workers[0]
    assert [each.stop() for each in (*stack.workers, stack.webs[1])] == [0, 0, 0]
    wait_for(lambda: not worker.is_healthy(), pause=1)
    assert not stack.webs[1].is_healthy()

    stack.redis.stop()
    assert not stack.redis.is_healthy()
    assert ask(web, "/readyz").json()["status"] == "degraded"
    assert web.is_healthy()

    stack.postgres.stop()
    assert not stack.postgres.is_healthy()
    assert not web.is_healthy()
    assert (ask(web, "/healthz").status_code, ask(web, "/readyz").status_code) == (200, 503)
