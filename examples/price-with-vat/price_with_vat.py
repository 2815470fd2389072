"""A node that adds VAT to each item's price."""

from decimal import ROUND_HALF_UP, Decimal

from taskcell_engine.node import Item, Node, NodeError, NodeRun, NodeType, Outputs, Schema


class PriceWithVat(NodeType):
    name = "example.priceWithVat"

    def parameters(self, node: Node) -> Schema:
        return {"price": "={{ $json.price }}", "percent": 20}

    async def execute(self, run: NodeRun) -> Outputs:
        def add_vat(item: Item, index: int) -> Item:
            price, percent = run.param("price", index), run.param("percent", index)
            if not all(type(number) in (int, float) for number in (price, percent)):
                raise NodeError("The price and the percentage must be numbers")
            gross = Decimal(str(price)) * (100 + Decimal(str(percent))) / 100
            rounded = gross.quantize(Decimal("0.01"), ROUND_HALF_UP)
            return item.with_json({**item.json, "priceWithVat": float(rounded)})

        return [run.each(add_vat)]


NODE = PriceWithVat()
