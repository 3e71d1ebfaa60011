"""Give an AgentScope agent verified look-ups, so that it stops writing AgentScope from memory.

Install agentscope 2.x beside apiwitness, and store a snapshot with `apiwitness run`. Then:

    agent = Agent(name="coder", system_prompt=SYSTEM_PROMPT, model=model, toolkit=make_toolkit())

Run as a script, it calls one tool as the agent would, with no model.
"""

import asyncio
import json

from agentscope.message import ToolCallBlock
from agentscope.state import AgentState
from agentscope.tool import FunctionTool, Toolkit

from apiwitness import Project

SYSTEM_PROMPT = "Before you write AgentScope code, look up every class and method that you use."


def make_toolkit(release: str = "agentscope") -> Toolkit:
    project = Project()

    def query_api(query: str) -> str:
        """Search AgentScope's API when you do not know what something is called.

        Args:
            query: A name, or words that describe it.
        """
        return project.render(project.search(query, release=release))

    def get_method_signature(name: str) -> str:
        """Get the verified signature of a class, function or method before you call it.

        Args:
            name: A short name such as `Agent` or `Toolkit.get_tool_schemas`, or a full path.
        """
        return project.render(project.show(name, release=release))

    def search_examples(query: str) -> str:
        """Find example code that was checked against this release.

        Args:
            query: Words that describe the task.
        """
        return project.render(project.examples(query, release=release))

    functions = (query_api, get_method_signature, search_examples)
    return Toolkit(tools=[FunctionTool(function, is_read_only=True) for function in functions])


async def main() -> None:
    toolkit = make_toolkit()
    print(*(schema["function"]["name"] for schema in await toolkit.get_tool_schemas()))
    call = ToolCallBlock(
        id="1", name="get_method_signature", input=json.dumps({"name": "HarnessAgent"})
    )
    responses = [response async for response in toolkit.call_tool(call, AgentState())]
    print(responses[-1].content[0].text)


if __name__ == "__main__":
    asyncio.run(main())
