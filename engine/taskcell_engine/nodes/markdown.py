"""Markdown: converts between Markdown and HTML."""

from taskcell_engine.expressions import js
from taskcell_engine.node import Choice, Group, Item, Node, NodeRun, NodeType, Outputs, Rows, Schema
from taskcell_engine.nodes import _paths
from taskcell_engine.nodes._formats import Converter
from taskcell_engine.nodes._operations import operation_schema

_TO_MARKDOWN = Converter("html-markdown.toMarkdown", "The HTML cannot be converted")
_TO_HTML = Converter("markdown.toHtml", "The Markdown cannot be converted", backtracks=True)

# An option that is not set is left to its library's default.
_TO_MARKDOWN_OPTIONS = """
    blockElements bulletMarker codeFence emDelimiter ignore keepDataImages maxConsecutiveNewlines
    strongDelimiter useLinkReferenceDefinitions
"""
_TO_HTML_OPTIONS = """
    backslashEscapesHTMLTags completeHTMLDocument customizedHeaderId
    disableForced4SpacesIndentedSublists emoji encodeEmails excludeTrailingPunctuationFromURLs
    ghCodeBlocks ghCompatibleHeaderId ghMentions ghMentionsLink headerLevelStart
    literalMidWordAsterisks literalMidWordUnderscores noHeaderId openLinksInNewWindow
    parseImgDimensions prefixHeaderId rawHeaderId rawPrefixHeaderId requireSpaceBeforeHeadingText
    simpleLineBreaks simplifiedAutoLink smartIndentationFix splitAdjacentBlockquotes strikethrough
    tables tablesHeaderId tasklists
"""
_RULE = {"pattern": "", "replacement": ""}

_MODES: dict[str, Schema] = {
    "htmlToMarkdown": {
        "html": "",
        "options": Group(
            dict.fromkeys(_TO_MARKDOWN_OPTIONS.split()),
            codeBlockStyle=Choice(None, "fence", "indented"),
            globalEscape=Group(value=Group(_RULE)),
            lineStartEscape=Group(value=Group(_RULE)),
            textReplace=Group(values=Rows(_RULE)),
        ),
    },
    "markdownToHtml": {"markdown": "", "options": Group(dict.fromkeys(_TO_HTML_OPTIONS.split()))},
}


class Markdown(NodeType):
    name = "n8n-nodes-base.markdown"

    def parameters(self, node: Node) -> Schema:
        return {**operation_schema(node, "mode", _MODES), "destinationKey": "data"}

    async def execute(self, run: NodeRun) -> Outputs:
        mode = run.param("mode")
        destination = run.reader("destinationKey")

        def finish(item: Item, index: int, text: js.Value) -> Item:
            data = dict(item.json)
            _paths.put(data, js.to_string(destination(index)), text)
            return Item(data, paired=index)

        converter = _TO_HTML if mode == "markdownToHtml" else _TO_MARKDOWN
        return [await converter.each(run, finish, parameters=list(_MODES[mode]))]


NODE = Markdown()
