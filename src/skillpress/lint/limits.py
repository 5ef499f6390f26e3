"""The limits of a host that a bundle can pass and still be installed."""

from skillpress.bundle import Bundle
from skillpress.costs import addition, skill_listing
from skillpress.load.json_file import as_list
from skillpress.problems import Problems


def check_limits(bundle: Bundle, problems: Problems) -> None:
    _check_descriptions(bundle, problems)
    _check_listing(bundle, problems)
    _check_server_names(bundle, problems)
    _check_prompts(bundle, problems)


def _check_descriptions(bundle: Bundle, problems: Problems) -> None:
    if not (limit := bundle.harness.skills.description_cut_at):
        return
    documents = [skill.document for skill in bundle.plugin.skills]
    for document in documents + [command.document for command in bundle.plugin.commands]:
        if (size := len(document.description + addition(bundle, document))) > limit:
            problems.warning(
                "cut-description",
                document.place("description"),
                f"{bundle.harness.title} shows only {limit:,} characters of this description.",
                f"Shorten it from {size:,}, or put what matters first.",
            )


def _check_listing(bundle: Bundle, problems: Problems) -> None:
    if bundle.harness.listing.limit and (cost := skill_listing(bundle)).size > (cost.limit or 0):
        problems.warning(
            "long-listing",
            bundle.plugin.place,
            f"Listing the skills of `{bundle.plugin.name}` takes {cost.size:,} characters, and "
            f"past {cost.limit:,} {bundle.harness.title} shows the model their names alone.",
            "Shorten the descriptions, make some skills user-only, or split the plugin.",
        )


def _check_server_names(bundle: Bundle, problems: Problems) -> None:
    barred = bundle.harness.servers.not_in_names if bundle.harness.servers else ""
    for server in bundle.plugin.servers:
        for character in set(barred) & set(server.name):
            problems.warning(
                "server-name",
                server.place,
                f"With `{character}` in a server's name, {bundle.harness.title} misapplies the "
                "user's rules for its tools.",
                f"Call it `{server.name.replace(character, '-')}`.",
            )


def _check_prompts(bundle: Bundle, problems: Problems) -> None:
    facts, prompts = bundle.harness.manifest, as_list(bundle.plugin.interface.default_prompt)
    count, length = facts.max_prompts, facts.max_prompt
    if count and length and (len(prompts) > count or any(len(text) > length for text in prompts)):
        problems.warning(
            "long-prompt",
            bundle.plugin.place,
            f"{bundle.harness.title} takes up to {count} of `defaultPrompt`, each of up to "
            f"{length} characters.",
            f"Remove or shorten some in the `interface` of `{bundle.plugin.name}`.",
        )
