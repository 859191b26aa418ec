package discovery

// The names of the meta-tools, which no other tool may take.
const (
	SearchTools   = "search_tools"
	DescribeTools = "describe_tools"
	CallTool      = "call_tool"
	ReadResult    = "read_result"
)
