import os
from datetime import UTC, datetime

import pytest
from aiohttp import web
from yarl import URL

from magic_context.config.background import Dreamer, GitHub
from magic_context.dreamer.checks import fetch, language, releases
from magic_context.dreamer.checks.evaluate import evaluate
from magic_context.dreamer.checks.look import Limited, Look, Uncheckable
from magic_context.errors import UserError
from tests.unit.dreamer.support import git, repository


@pytest.fixture
def look(project, clock):
    """Evaluates a check again and again, as one note would."""
    baselines, since = {}, clock.now

    async def look(kind, settings=None, **fields):
        check = language.parse({"type": kind} | fields)
        return await evaluate(check, Look(str(project), clock.now, since, settings or Dreamer(), baselines))

    return look


@pytest.mark.parametrize(
    ("name", "constraint", "expected"),
    [
        ("v0.23.0", ">=0.23.0", True),
        ("v0.100.0", ">= v0.23", True),
        ("v0.9.0", ">=0.23.0", False),
        ("v2", "2.0.0", True),
        ("v3.0.0", ">=2,<3", False),
        ("v1.0.0-rc.1", ">=0.23.0", False),
        ("1.0.0rc10", ">=1.0.0rc2", True),
        ("v1.0.0+build.5", "==1.0.0", True),
        ("@scope/pkg2@1.4.0", ">=1.4,<2", True),
        ("nightly", ">=1", False),
        ("backup-2024", ">=1", False),
        ("20240101", ">=1", False),
    ],
)
def test_tags_compare_as_versions(name, constraint, expected):
    assert releases.matches(name, "*", constraint, False) is expected


async def test_tags(look, project):
    repository(project)
    git(project, "tag", "v0.9.0")
    assert await look("git_tag", version=">=0.10.0") == (False, "no such tag yet; the newest is v0.9.0")
    assert not (await look("git_tag", new=True)).met
    git(project, "tag", "v0.10.0")
    assert (
        await look("git_tag", version=">=0.10.0") == await look("git_tag", new=True) == (True, "git tag v0.10.0 exists")
    )


async def test_commits_count_from_the_note_even_when_a_merge_brings_older_ones(look, project, clock):
    repository(project)
    git(project, "commit", "--allow-empty", "-m", "Fix the parser")
    git(project, "checkout", "-b", "side")
    git(project, "commit", "--allow-empty", "-m", "Fix the PARSER [again]")
    git(project, "checkout", "main")
    assert not (await look("git_commit", branch="main", message="parser")).met
    git(project, "merge", "side")
    assert (await look("git_commit", branch="main", message="parser")).met
    (project / "a.py").touch()
    git(project, "add", ".")
    git(project, "commit", "-m", "Add a", at=clock.now + 5)
    assert (await look("git_commit", path="a.py")).met and not (await look("git_commit", path="b.py")).met


@pytest.mark.parametrize("squash", [False, True])
async def test_a_branch_that_is_merged_and_deleted_between_checks(look, project, squash):
    repository(project)
    assert not (await look("git_branch", name="side")).met
    git(project, "checkout", "-b", "side")
    git(project, "commit", "--allow-empty", "-m", "Work")
    git(project, "checkout", "main")
    assert (await look("git_branch", name="side")).met
    assert not (await look("git_branch", name="side", state="merged", into="main")).met
    git(project, "merge", "--squash" if squash else "--no-ff", "side")
    git(project, "branch", "-D", "side")
    if squash:
        with pytest.raises(Uncheckable, match="squash"):
            await look("git_branch", name="side", state="merged", into="main")
    else:
        assert (await look("git_branch", name="side", state="merged", into="main")).met


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
async def test_file_contents(look, project, encoding):
    with pytest.raises(UserError, match="no file"):
        await look("file", path="a.txt", state="lacks", text="café open")
    (project / "a.txt").write_text("Café\r\nopen", encoding)
    assert (await look("file", path="a.txt", state="contains", text="café open")).met
    assert (await look("file", path="**/*.txt", state="contains", text="café")).met
    assert not (await look("file", path="a.txt", state="lacks", text="café open")).met
    (project / "a.txt").unlink()
    assert (await look("file", path="a.txt", state="lacks", text="café open")).met


async def test_a_change_of_content_counts_and_a_touch_does_not(look, project, clock):
    (project / "src").mkdir()
    (project / "src/a.py").write_text("1")
    assert not (await look("file", path="src", state="changed")).met
    os.utime(project / "src/a.py", (clock.now + 9, clock.now + 9))
    assert not (await look("file", path="src", state="changed")).met
    assert (await look("file", path="src/a.py", state="changed")).met, "it was written before the first look"
    (project / "src/a.py").write_text("2")
    assert (await look("file", path="src", state="changed")).met


async def test_a_link_out_of_the_project_is_refused(look, project, tmp_path):
    (tmp_path / "outside").write_text("x")
    (project / "link").symlink_to(tmp_path / "outside")
    with pytest.raises(Uncheckable, match="outside the project"):
        await look("file", path="link", state="contains", text="x")
    assert not (await look("file", path="l*", state="contains", text="x")).met


async def test_dates_and_combinations(look, project, clock):
    parts = [{"type": "date", "after": "2080-01-09"}, {"type": "file", "path": "a"}]
    assert not (await look("any", of=parts)).met
    clock.now += 12 * 3600
    assert (await look("any", of=parts)).met and not (await look("all", of=parts)).met
    (project / "a").touch()
    assert await look("all", of=parts) == (True, "2080-01-09 has come; a exists")


PRIVATE = """127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 224.0.0.1 255.255.255.255
:: ::1 fe80::1 fd00::1 fec0::1 ff02::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::a00:1 2002:a00:1::"""


def test_which_addresses_are_public():
    assert not [address for address in PRIVATE.split() if fetch.is_public(address)]
    assert all(map(fetch.is_public, ["93.184.216.34", "2606:2800:220:1::1", "64:ff9b::5db8:d822"]))


def test_an_allowed_host_is_matched_whole():
    hosts = ["Wiki.lan", "ci.lan:8080"]
    assert all(fetch.is_allowed(URL(url), hosts) for url in ("https://wiki.lan:1/a", "http://ci.lan:8080"))
    assert not any(fetch.is_allowed(URL(url), hosts) for url in ("http://wiki.lan.example", "http://ci.lan"))


async def test_a_private_address_is_refused_by_any_name_and_after_a_redirect(serve):
    inner = await serve(lambda _: {})
    outer = await serve(lambda _: web.Response(status=302, headers={"Location": inner.address}))
    for address in (inner.address, f"http://localhost:{inner.port}", outer.address):
        with pytest.raises(Uncheckable, match="allow_hosts"):
            await fetch.get(address, [outer.place])
    assert not inner.seen
    await fetch.get(outer.address, [outer.place, inner.place], {"Authorization": "Bearer t"})
    assert "Authorization" in outer.seen[-1].headers and "Authorization" not in inner.seen[0].headers
    assert {request.method for request in outer.seen + inner.seen} == {"GET"}


async def test_size_time_and_redirects_are_bounded(serve, monkeypatch):
    def reply(request):
        if request.path != "/large":
            return web.Response(status=302, headers={"Location": request.query["to"] or str(request.rel_url)})
        response = web.Response(body=b" " * (fetch.MAX_BYTES + 1))
        response.enable_compression()
        return response

    server = await serve(reply)
    for path, why in (("/large", "over 4 MB"), ("/?to=", "redirects"), (f"/?to=ftp://{server.place}", "Only http")):
        with pytest.raises(Uncheckable, match=why):
            await fetch.get(server.address + path, [server.place])
    monkeypatch.setattr(fetch, "SECONDS", 0)
    with pytest.raises(UserError, match="did not answer"):
        await fetch.get(server.address + "/large", [server.place])


async def test_web_pages_are_read_as_a_person_sees_them(look, serve):
    page = {"status": 404, "text": "", "content_type": "text/html"}
    server = await serve(lambda _: web.Response(**page))

    async def met(**fields):
        return (await look("web", Dreamer(allow_hosts=(server.place,)), url=server.address, **fields)).met

    assert not await met()
    page |= {"status": 200, "text": "<script>'now stable' + 1</script><p>In beta</p>"}
    assert await met() and not await met(state="contains", text="now stable") and not await met(state="changed")
    page["text"] = page["text"].replace("1", "2")
    assert not await met(state="changed")
    page["text"] = "<p>Now&nbsp;<b>sta</b>ble</p>"
    assert await met(state="contains", text="now stable") and await met(state="changed")
    page |= {"text": '{"info": {"version": "2.10.0"}}', "content_type": "application/json"}
    assert await met(field="info.version", version=">=2.9") and not await met(field="info.version", version=">=3")
    page |= {"status": 429, "headers": {"Retry-After": "60"}}
    with pytest.raises(Limited):
        await met()


async def test_github_releases_are_paged_and_drafts_and_prereleases_skipped(look, serve, clock):
    def release(name, age=1000, **flags):
        return {"tag_name": name, "published_at": datetime.fromtimestamp(clock.now - age, UTC).isoformat()} | flags

    listed = [{"tag_name": "v3.0.0", "draft": True, "published_at": None}, release("v3.1.0", prerelease=True)]
    listed += [release(f"v1.{minor}.0") for minor in range(60, 0, -1)] + [release("v2.0.0")]

    def reply(request):
        assert request.path == "/repos/acme/lib/releases" and request.headers["Authorization"] == "Bearer t"
        page, size = int(request.query.get("page", 1)), int(request.query["per_page"])
        link = {"Link": f'<{request.url.update_query(page=page + 1)}>; rel="next"'} if page * size < len(listed) else {}
        return web.json_response(listed[(page - 1) * size : page * size], headers=link)

    server = await serve(reply)

    def ask(**fields):
        return look(
            "github_release", Dreamer(github=GitHub(api_url=server.address, token="t")), repo="acme/lib", **fields
        )

    assert await ask(version=">=2") == (True, "acme/lib has released v2.0.0") and len(server.seen) == 3
    assert not (await ask(version=">=3")).met and len(server.seen) == 6
    assert not (await ask(version=">=3")).met and len(server.seen) == 7, "old pages are read once"
    assert (await ask(version=">=3", prerelease=True)).met and not (await ask(new=True)).met
    listed.insert(0, release("v1.61.0", age=-5))
    assert (await ask(new=True)).met


async def test_github_issues_and_pull_requests(look, serve):
    answers = {
        "/repos/acme/old/issues/1": web.Response(status=301, headers={"Location": "/repositories/7/issues/1"}),
        "/repositories/7/issues/1": {"state": "closed", "state_reason": "not_planned", "labels": []},
        "/repos/acme/lib/issues/2": {"state": "open", "labels": [{"name": "Confirmed"}]},
        "/repos/acme/lib/pulls/3": {"state": "closed", "merged_at": "2080-01-08T10:00:00Z"},
        "/repos/acme/lib/pulls/4": {"state": "closed", "merged_at": None},
        "/repos/acme/lib/pulls/5": web.json_response({}, status=403, headers={"Retry-After": "60"}),
    }
    server = await serve(lambda request: answers.get(request.path, web.json_response({}, status=404)))

    def ask(kind, number, repo="acme/lib", **fields):
        return look(
            f"github_{kind}", Dreamer(github=GitHub(api_url=server.address)), repo=repo, number=number, **fields
        )

    assert await ask("issue", 1, "acme/old") == (True, "acme/old#1 is closed as not planned")
    assert not (await ask("issue", 2)).met and (await ask("issue", 2, state="any", label="confirmed")).met
    assert (await ask("pull", 3)).met and (await ask("pull", 4, state="closed")).met
    for number, error, why in ((4, Uncheckable, "without being merged"), (5, Limited, "rate"), (6, Uncheckable, "404")):
        with pytest.raises(error, match=why):
            await ask("pull", number)


async def test_a_page_with_broken_markup_is_still_read(look, serve):
    server = await serve(lambda _: web.Response(text="<![bogus[ x ]]><p>All ready</p>", content_type="text/html"))
    settings = Dreamer(allow_hosts=(server.place,))
    assert (await look("web", settings, url=server.address, state="contains", text="all ready")).met


async def test_a_text_must_be_in_one_file_of_a_folder(look, project):
    (project / "docs").mkdir()
    (project / "docs/a.md").write_text("not yet released")
    (project / "docs/b.md").write_text("today")
    (project / "docs/c.png").write_bytes(b"\0")
    assert not (await look("file", path="docs", state="contains", text="released today")).met
    assert (await look("file", path="docs", state="contains", text="Today")).met
