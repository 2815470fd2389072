"""Item Lists: the node that Split Out, Aggregate, Sort and three more were once part of."""

from taskcell_engine.node import (
    Choice,
    Group,
    Item,
    Node,
    NodeRun,
    NodeType,
    Outputs,
    Rows,
    Schema,
)
from taskcell_engine.nodes import (
    _duplicates,
    aggregate,
    limit,
    remove_duplicates,
    sort,
    split_out,
    summarize,
)
from taskcell_engine.nodes._parameters import chosen

_SCHEMAS = [each.PARAMETERS for each in (split_out, limit, remove_duplicates, sort, summarize)]
_FIELD_LISTS = ("fieldsToInclude", "fieldsToExclude", "fieldsToCompare")
_FILE_OPTIONS = ("includeBinary", "includeBinaries", "keepOnlyUnique")


class ItemLists(NodeType):
    name = "n8n-nodes-base.itemLists"
    versions = (1, 2, 2.1, 2.2, 3, 3.1)

    def parameters(self, node: Node) -> Schema:
        """Those of every operation, as an export may keep what an earlier one had set."""
        schemas = [*_SCHEMAS, aggregate.parameters(node)]
        schema = {name: rule for each in schemas for name, rule in each.items()}
        groups = [group for each in schemas if isinstance(group := each.get("options"), Group)]
        options = {name: rule for group in groups for name, rule in group.schema.items()}
        del options["continueIfFieldNotFound"]
        if node.version < 3:
            schema |= dict.fromkeys(_FIELD_LISTS, Group(fields=Rows(fieldName="")))
            options = {name: rule for name, rule in options.items() if name not in _FILE_OPTIONS}
        includes = split_out.INCLUDES + aggregate.INCLUDES
        if node.parameters.get("operation") == _aggregating(node.version):
            includes = aggregate.INCLUDES + split_out.INCLUDES
        return schema | {
            "resource": Choice("itemList"),
            "operation": Choice(*_operations(node.version)),
            "include": Choice(*includes),
            "options": Group(options),
        }

    def refusals(self, node: Node) -> list[str]:
        if node.parameters["operation"] == "splitOutItems":
            return split_out.refusals(node)
        return sort.refusals(node) if node.parameters["operation"] == "sort" else []

    async def execute(self, run: NodeRun) -> Outputs:
        match chosen(run, "operation", _operations(run.version)):
            case "splitOutItems":
                return [_split_out(run)]
            case "limit":
                return [limit.limit(run)]
            case "removeDuplicates":
                rules = _duplicates.Rules(allows_mixed_types=run.version >= 3.1)
                return [_duplicates.first_of_each(run, rules)]
            case "sort":
                return [await sort.sort(run)]
            case "summarize":
                return [_summarize(run)]
            case _:
                return [[_aggregate(run)]]


def _operations(version: float) -> tuple[str, ...]:
    return "splitOutItems", _aggregating(version), "limit", "removeDuplicates", "sort", "summarize"


def _aggregating(version: float) -> str:
    return "aggregateItems" if version < 3 else "concatenateItems"


def _split_out(run: NodeRun) -> list[Item]:
    version = run.version
    rules = split_out.Rules(
        allows_missing=version >= 2.1,
        splits=(list,) if version == 1 else (list, dict) if version < 2.2 else (object,),
        counts_blanks=True,
        knows_variables=version >= 3,
        single_field=version == 1,
    )
    return split_out.split_out(run, rules)


def _aggregate(run: NodeRun) -> Item:
    item = aggregate.aggregate(run, requires_fields=run.version < 2.1)
    is_unlinked = run.version == 1 and run.param("aggregate") == "aggregateAllItemData"
    return item.linked(None) if is_unlinked else item


def _summarize(run: NodeRun) -> list[Item]:
    rules = summarize.Rules(
        requires_fields=run.version < 2.1,
        text_labels=True,
        item_lists=True,
        plain_names=run.version > 1,
        numeric_extremes=run.version < 3,
    )
    return summarize.summarize(run, rules)


NODE = ItemLists()
