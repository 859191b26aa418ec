package serve

import (
	"encoding/json"
)

// A completion is the parameters of completion/complete.
type completion struct {
	Ref      struct{ Type, Name, URI string }
	Argument struct{ Name, Value string }
	Context  struct{ Arguments map[string]string }
}

func readCompletion(params json.RawMessage) (asked completion, err error) {
	if err := json.Unmarshal(params, &asked); err != nil {
		return completion{}, err
	}
	return asked, nil
}

// prompt returns the name of the prompt that it refers to, or "".
func (c completion) prompt() string {
	if c.Ref.Type == "ref/prompt" {
		return c.Ref.Name
	}
	return ""
}
