"""What the API server refuses by itself, with no controller running."""

import pytest

from harness.api import ApiError
from harness.namespace import Namespace

WORKER = "/spec/template/spec/containers/0"
OPTIONAL = {"site": "a", "owner": "job", "retries": 1, "timeouts": {"runSeconds": 60}}


@pytest.fixture(scope="module")
def namespace(cluster, tmp_path_factory):
    """Shared by these tests, because nothing runs in it."""
    namespace = Namespace(cluster.api, tmp_path_factory.mktemp("schema"))
    yield namespace
    namespace.remove()


@pytest.fixture
def submit(namespace):
    yield lambda **options: namespace.submit("task", **options)
    namespace.api.delete(namespace.taskworkers_path)


def needs(**fields):
    return {"resource_spec": {"@default": fields}}


def change(operation, path, value=None):
    return [{"op": operation, "path": path, "value": value}]


@pytest.mark.parametrize(
    ("options", "field"),
    [
        (needs(num_of_gpus=-1), "num_of_gpus"),
        (needs(num_of_gpus=0.5), "num_of_gpus"),
        (needs(num_of_gpus="1"), "num_of_gpus"),
        (needs(num_of_cpus=0), "num_of_cpus"),
        (needs(memory="8GB"), "memory"),
        (needs(mem_per_gpu_in_GiB=16), "@default"),
        ({"retries": -1}, "retries"),
        ({"timeouts": {"runSeconds": 0}}, "runSeconds"),
        ({"ttlSecondsAfterFinished": -1}, "ttlSecondsAfterFinished"),
        ({"cancel": "yes"}, "cancel"),
        ({"nodes": 0}, "nodes"),
        ({"nodes": 65}, "nodes"),
        ({"nodes": 64, "retries": 4}, "at most 256"),
        ({"nodes": 2, "reservation": {"seconds": 60}, "template": None}, "reservation has one"),
        ({"topologyKey": "rack"}, "topologyKey needs nodes"),
        ({"nodes": 2, "topologyKey": "rack=a"}, "topologyKey"),
        ({"template": None}, "template"),
        ({"pod": {"containers": []}}, "containers"),
    ],
    ids=str,
)
def test_a_bad_value_is_refused_by_name(submit, options, field):
    with pytest.raises(ApiError, match=f"422: .*{field}"):
        submit(**options)


@pytest.mark.parametrize("field", OPTIONAL)
def test_an_immutable_field_cannot_be_added(submit, field):
    with pytest.raises(ApiError, match=f"{field} cannot change"):
        submit().edit(**{field: OPTIONAL[field]})


@pytest.mark.parametrize("field", [*OPTIONAL, "resource_spec"])
def test_an_immutable_field_cannot_be_removed(submit, field):
    with pytest.raises(ApiError, match=f"{field} cannot change"):
        submit(**OPTIONAL).edit(**{field: None})


def test_one_immutable_field_cannot_be_swapped_for_another(submit):
    with pytest.raises(ApiError, match="site cannot change"):
        submit(site="a").edit(site=None, owner="a")


@pytest.mark.parametrize(
    ("operation", "path", "value"),
    [
        ("replace", "/spec/site", "b"),
        ("replace", "/spec/owner", "other"),
        ("replace", "/spec/retries", 2),
        ("replace", "/spec/timeouts/runSeconds", 61),
        ("add", "/spec/timeouts/queueSeconds", 1),
        ("replace", "/spec/resource_spec/@default/num_of_gpus", 2),
        ("add", "/spec/resource_spec/@default/unknown", 1),
        ("add", "/spec/resource_spec/hospital", {"num_of_gpus": 2}),
        ("replace", f"{WORKER}/image", "localhost/other:dev"),
        ("replace", f"{WORKER}/env/1/valueFrom/fieldRef/fieldPath", "metadata.uid"),
        ("add", f"{WORKER}/command/-", "more"),
        ("add", f"{WORKER}/workingDir", "/tmp"),
        ("remove", f"{WORKER}/volumeMounts", None),
        ("add", "/spec/template/spec/hostPID", True),
        ("remove", "/spec/template/spec/volumes/0/hostPath/type", None),
        ("add", "/spec/template/metadata", {"labels": {"a": "b"}}),
    ],
)
def test_an_immutable_field_cannot_be_edited_at_any_depth(submit, operation, path, value):
    task = submit(**OPTIONAL)
    with pytest.raises(ApiError, match=f"{path.split('/')[2]} cannot change"):
        task.api.patch(task.path, change(operation, path, value))


@pytest.mark.parametrize("field", ["priority", "ttlSecondsAfterFinished"])
def test_a_mutable_field_can_be_added_edited_and_removed(submit, field):
    task = submit(**OPTIONAL)
    for value in 1, 2, None:
        task.edit(**{field: value})
        assert task.api.get(task.path)["spec"].get(field) == value


@pytest.mark.parametrize("undo", [False, None])
def test_cancel_is_set_once(submit, undo):
    task = submit(cancel=False)
    task.cancel()
    with pytest.raises(ApiError, match="cancel cannot be undone"):
        task.edit(cancel=undo)


@pytest.mark.parametrize(
    "options",
    [
        {"nodes": 64, "retries": 3, "topologyKey": "nvidia.com/gpu.clique"},
        {"nodes": 1, "reservation": {"seconds": 60}, "template": None},
    ],
    ids=str,
)
def test_nodes_are_accepted_up_to_their_limits(submit, options):
    task = submit(**options)
    task.cancel()
    assert task.api.get(task.path)["spec"]["nodes"] == options["nodes"]


@pytest.mark.parametrize(
    ("before", "edit"),
    [
        ({}, {"nodes": 1}),
        ({"nodes": 2}, {"nodes": 3}),
        ({"nodes": 2}, {"nodes": None}),
        ({"nodes": 2}, {"topologyKey": "rack"}),
        ({"nodes": 2, "topologyKey": "rack"}, {"topologyKey": "row"}),
        ({"nodes": 2, "topologyKey": "rack"}, {"topologyKey": None}),
    ],
    ids=str,
)
def test_a_gang_keeps_its_shape(submit, before, edit):
    [field] = edit
    with pytest.raises(ApiError, match=f"{field} cannot change"):
        submit(**before).edit(**edit)


@pytest.mark.parametrize(
    ("name", "spec", "field"),
    [
        ("study", {"limit": -1}, "limit"),
        ("study", {"limit": "4"}, "limit"),
        ("study", {"weight": 0}, "weight"),
        ("study", {"weight": 0.5}, "weight"),
        ("no.namespace", {}, "name"),
    ],
    ids=str,
)
def test_a_bad_share_is_refused_by_name(shares, name, spec, field):
    with pytest.raises(ApiError, match=f"422: .*{field}"):
        shares.set(name, **spec)


def test_a_share_has_weight_1_by_default_and_can_be_edited(shares):
    assert shares.set("study", limit=0) == {"limit": 0, "weight": 1}
    assert shares.set("study", limit=None, weight=3) == {"weight": 3}


@pytest.mark.parametrize(
    ("options", "field"),
    [
        ({"resourceSpec": {}}, "spec.resourceSpec"),
        ({"timeouts": {"runSecond": 1}}, "spec.timeouts.runSecond"),
        ({"staging": {"claimName": "a", "path": "b"}}, "spec.staging.path"),
        ({"reservation": {"seconds": 1, "gpus": 2}}, "spec.reservation.gpus"),
    ],
    ids=str,
)
def test_an_unknown_key_is_refused_whichever_client_sends_it(submit, options, field):
    with pytest.raises(ApiError, match=f'422: .*unknown field "{field}"'):
        submit(**options)


def test_so_is_one_in_a_patch_beside_the_spec_or_in_a_share(namespace, submit, shares):
    with pytest.raises(ApiError, match=r'unknown field "spec\.cancle".*cancel'):
        submit().edit(cancle=True)
    with pytest.raises(ApiError, match='unknown field "retries"'):
        namespace.create({**namespace.manifest("other"), "retries": 1})
    with pytest.raises(ApiError, match=r'unknown field "spec\.limt"'):
        shares.set("study", limt=1)
