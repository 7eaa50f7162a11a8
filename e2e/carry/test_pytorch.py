"""What PyTorch scripts keep between rounds."""

import pytest
from scripts import looping

CASES = {
    "momentum": """
        optimizer = sgd(model, momentum=0.9)
        ---
        fit(model, optimizer, loader)
    """,
    "schedules": """
        optimizer = torch.optim.AdamW(model.parameters(), amsgrad=True)
        steps = torch.optim.lr_scheduler.StepLR(optimizer, 1, 0.3)
        plateau = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer, patience=0, mode="max")
        ---
        plateau.step(fit(model, optimizer, loader).item())
        steps.step()
    """,
    "a checkpoint file": """
        ---
        optimizer = sgd(model, momentum=0.9)
        if os.path.exists("optimizer.pt"):
            optimizer.load_state_dict(torch.load("optimizer.pt"))
        fit(model, optimizer, loader)
        torch.save(optimizer.state_dict(), "optimizer.pt")
    """,
    "a seeded shuffle": """
        loader = DataLoader(data, 8, shuffle=True, generator=torch.Generator().manual_seed(7))
        ---
        fit(model, sgd(model), loader)
    """,
    "the global generator": """
        model = make_model(nn.Dropout())
        ---
        fit(model, sgd(model), DataLoader(data, 8, shuffle=True))
    """,
    "an optimizer and a schedule made in the loop": """
        optimizer = None
        ---
        if optimizer is None:
            optimizer = torch.optim.Adam(model.parameters())
            optimizer.register_step_post_hook(lambda *_: model[0].bias.data.mul_(0.9))
            schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda n: 1 / (1 + n))
        fit(model, optimizer, loader)
        schedule.step()
    """,
    "an optimizer with attributes of its own": """
        class Lookahead(torch.optim.SGD):
            def __init__(self, parameters):
                super().__init__(parameters, lr=0.05)
                self.calls = 0
            def step(self):
                self.calls += 1
                self.param_groups[0]["lr"] = 0.1 / self.calls
                super().step()
        ---
        if task.current_round == 0:
            optimizer = Lookahead(model.parameters())
        fit(model, optimizer, loader)
    """,
    "LBFGS": """
        optimizer = torch.optim.LBFGS(model.parameters(), lr=0.1, max_iter=3)
        ---
        def closure():
            optimizer.zero_grad()
            loss = (model(data.tensors[0]) - data.tensors[1]).square().mean()
            loss.backward()
            return loss
        optimizer.step(closure)
    """,
    "averaged copies": """
        ema = None
        swa = torch.optim.swa_utils.AveragedModel(model)
        ---
        fit(model, sgd(model), loader)
        ema = ema or copy.deepcopy(model).requires_grad_(False)
        for mean, now in zip(ema.parameters(), model.parameters()):
            mean.lerp_(now.detach(), 0.1)
        swa.update_parameters(model)
        seen = ema.state_dict(), swa.state_dict()
    """,
    "local BatchNorm": """
        norm = nn.BatchNorm1d(4, momentum=None)
        ---
        fit(nn.Sequential(norm, model), sgd(model), loader)
        seen = norm.state_dict()
    """,
    "what state_dict leaves out": """
        model.register_buffer("scale", torch.ones(1), persistent=False)
        model[0].calls = 0
        ---
        model.scale *= 1.5
        model[0].calls += 1
        seen = model.scale, model[0].calls
    """,
    "eval mode and frozen layers": """
        model = make_model(nn.BatchNorm1d(6))
        ---
        fit(model, sgd(model), loader)
        model.eval()
        model[0].requires_grad_(False)
    """,
    "gradients that are left over": """
        optimizer = sgd(model)
        ---
        model(data.tensors[0]).sum().backward()
        if task.current_round % 2:
            optimizer.step()
            optimizer.zero_grad(set_to_none=False)
    """,
    "GradScaler": """
        scaler = torch.amp.GradScaler("cpu", growth_interval=1)
        optimizer = sgd(model)
        ---
        optimizer.zero_grad()
        with torch.autocast("cpu", torch.bfloat16):
            scaler.scale(model(data.tensors[0]).float().mean()).backward()
        scaler.step(optimizer)
        scaler.update()
        seen = scaler.get_scale()
    """,
    "a sampler's epoch": """
        sampler = torch.utils.data.DistributedSampler(data, num_replicas=2, rank=0)
        loader = DataLoader(data, 4, sampler=sampler)
        ---
        fit(model, sgd(model), loader)
        sampler.set_epoch(sampler.epoch + 1)
    """,
    "persistent workers": """
        class Noisy(torch.utils.data.Dataset):
            def __len__(self): return 16
            def __getitem__(self, index):
                return torch.randn(4) + np.random.rand(), torch.tensor([random.random()])
        loader = DataLoader(Noisy(), 2, shuffle=True, num_workers=2, persistent_workers=True)
        ---
        fit(model, sgd(model), itertools.islice(loader, 3 if task.current_round == 1 else None))
    """,
    "views of the weights": """
        views = None
        ---
        views = views or (model.state_dict(), model[0].weight.detach().numpy()[1:, ::-2], [])
        views[2].append(fit(model, sgd(model), loader).item())
        seen = copy.deepcopy(views)
    """,
    "memory that NumPy and PyTorch share": """
        array = None
        ---
        if array is None:
            array = np.zeros(6)
            tensor, same = torch.from_numpy(array[2:]), array
        tensor += 1
        same[3] *= 3
        seen = array, tensor, same is array
    """,
    "a replaced layer, and another dtype": """
        ---
        if task.current_round == 0:
            model.append(nn.Linear(1, 1)).double()
            optimizer = sgd(model, momentum=0.5)
        fit(model, optimizer, [(x.double(), y.double()) for x, y in loader])
    """,
    "lazy layers, pruning and spectral norm": """
        from torch.nn.utils import parametrizations, prune
        head = nn.Sequential(nn.LazyLinear(3), parametrizations.spectral_norm(nn.Linear(3, 1)))
        other = nn.Linear(4, 4)
        ---
        fit(head, sgd(head), loader)
        fit(other, sgd(other), loader)
        prune.l1_unstructured(other, "weight", 2)
        seen = head.state_dict(), other.state_dict()
    """,
    "hooks added in each round": """
        ---
        factor = 1 + task.current_round
        model[0].register_forward_hook(lambda _, __, out, by=factor: out + 0.1 * by)
        model[0].weight.register_hook(lambda gradient: gradient / 2)
        fit(model, sgd(model), loader)
    """,
    "losses with their graphs": """
        total, history = 0, collections.deque(maxlen=2)
        ---
        loss = fit(model, sgd(model), loader)
        total += loss
        history.append(loss)
        seen = total, list(history)
    """,
    "tensors by parameter and by id": """
        by_object, by_id = {}, collections.defaultdict(float)
        ---
        fit(model, sgd(model), loader)
        for p in model.parameters():
            by_object[p] = by_object.get(p, 0) + p.grad
            by_id[id(p)] += p.grad.sum().item()
        seen = list(by_object.values()), list(by_id.values())
    """,
    "sparse gradients": """
        table = nn.Embedding(5, 2, sparse=True)
        optimizer = sgd(table, momentum=0.9)
        ---
        table(torch.tensor([task.current_round])).square().sum().backward()
        optimizer.step()
        seen = table.weight
    """,
    "TorchScript": """
        head = torch.jit.trace(nn.Sequential(nn.Linear(4, 1)), torch.ones(1, 4))
        ---
        fit(head, sgd(head), loader)
        seen = head.state_dict()
    """,
    "switches": """
        ---
        seen = torch.is_grad_enabled(), torch.get_default_dtype(), os.getenv("PHASE"), os.getcwd()
        torch.set_grad_enabled(False)
        torch.set_default_dtype(torch.float64)
        os.environ["PHASE"] = str(task.current_round)
        os.makedirs("deeper")
        os.chdir("deeper")
    """,
}


@pytest.mark.parametrize("case", CASES)
def test_weights_equal_the_resident_run(assert_carried, case):
    assert_carried(looping(CASES[case]))
