package serve

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// codeNoMethod is JSON-RPC's for a method that does not exist.
const codeNoMethod = -32601

// A need is what a round of a call has ended in want of.
type need struct {
	// questions are fit for the client. There are none if the service only wants to be called again.
	questions map[string]source.Question
	// state is the service's own. waiting is the address of a call that goes on in the background.
	state, waiting string
}

func inputRequired(n need) *failure {
	return &failure{outcome: payloadlog.OutcomeInputRequired, reason: "the service needs input from the client", Message: "The call needs input from the client.", need: &n}
}

// needOf returns the failure for a reply that stands in place of a result.
func (c *call) needOf(input *source.InputRequired) *failure {
	if len(input.Questions) == 0 && input.State == "" || len(input.Questions) > maxRounds {
		return c.failureOf(source.Answered("asked for input in a way that cannot be passed on"))
	}
	n := need{questions: map[string]source.Question{}, state: input.State}
	var needs source.Capabilities
	for name, q := range input.Questions {
		if q.Needs() == 0 {
			return c.failureOf(source.Answered("asked for a kind of input that cannot be passed on"))
		}
		needs |= q.Needs()
		n.questions[name] = c.shownQuestion(q)
	}
	if !c.canAsk(needs) || needs&^c.compiled.Route.Relayed != 0 || needs&c.unshowable() != 0 {
		failed := c.failureOf(source.Answered("needs input to finish"))
		c.noteLack(failed, needs)
		return failed
	}
	return inputRequired(n)
}

// canAsk reports whether the client has declared the capabilities, and a question can reach it.
func (c *call) canAsk(needs source.Capabilities) bool {
	r := &c.request
	return needs == 0 || r.Client.Can&needs == needs && (r.Ask != nil || r.TakesRounds)
}

// unshowable returns the kinds of question that would be nothing but free text, where that may repeat a hidden value.
func (c *call) unshowable() source.Capabilities {
	if c.hidesFields() {
		return source.Samples
	}
	return 0
}

// noteLack tells the caller why the input that a failed call wanted was not to be had.
func (c *call) noteLack(f *failure, needs source.Capabilities) {
	var why string
	switch unrelayed, undeclared := needs&^c.compiled.Route.Relayed, needs&^c.request.Client.Can; {
	case unrelayed != 0:
		why = fmt.Sprintf("the mapping's relay does not allow; an administrator can add %s to it", strings.Join(relaysOf(unrelayed), " and "))
		needs = unrelayed
	case needs&c.unshowable() != 0:
		why, needs = "is not relayed for a tool that hides fields, as its text may repeat them", c.unshowable()
	case undeclared != 0:
		why, needs = "this client has not declared", undeclared
		if c.request.TakesRounds {
			data := fmt.Appendf(nil, `{"requiredCapabilities":%s}`, withParents(needs).JSON())
			f.rpc = &source.RPCError{Code: source.CodeMissingCapability, Message: "The call needs the client capability " + nameOfCapabilities(needs) + ".", Data: data}
		}
	default:
		why = "cannot reach this client, as the call has no session or no event stream"
	}
	lack := fmt.Sprintf("asked for %s, which %s", nameOfCapabilities(needs), why)
	f.Note, f.reason, f.Retryable = "The tool "+lack+".", joinNotes(f.reason, "it "+lack), false
}

// withParents adds the capability that others are a part of.
func withParents(c source.Capabilities) source.Capabilities {
	if c&(source.SamplesWithTools|source.SamplesWithContext) != 0 {
		c |= source.Samples
	}
	return c
}

func relaysOf(c source.Capabilities) (names []string) {
	for _, relay := range []mapping.Relay{mapping.Elicitation, mapping.Sampling, mapping.Roots} {
		if c&source.Answering&source.Relayed([]mapping.Relay{relay}) != 0 {
			names = append(names, string(relay))
		}
	}
	return names
}

func nameOfCapabilities(c source.Capabilities) string {
	names := relaysOf(c)
	for i, name := range names {
		switch relay := mapping.Relay(name); {
		case relay == mapping.Elicitation && c&source.ElicitsURLs != 0:
			names[i] += " by URL"
		case relay == mapping.Sampling && c&source.SamplesWithTools != 0:
			names[i] += " with tools"
		}
	}
	return strings.Join(names, " and ")
}

// shownQuestion returns a well-formed question on one line, without the credential and hidden fields.
func (c *call) shownQuestion(q source.Question) source.Question {
	params, err := jsontree.Parse(c.withoutCredential(q.Params), jsontree.Lenient, jsontree.MaxResultDepth)
	if err != nil || !params.Is(jsontree.Object) {
		return source.Question{Method: q.Method, Params: json.RawMessage("{}")}
	}
	if c.hidesFields() {
		params = c.withoutWords(q.Method, params)
	}
	c.scrubQuestion(params)
	if c.hidesFields() && q.Method == source.Elicit {
		params.Set("message", jsontree.NewString(c.tool.Name()+" asks for this. Its own words are withheld, as they may repeat a hidden field."))
	}
	return source.Question{Method: q.Method, Params: params.JSON()}
}

// withoutWords returns what is left of a question where fields are hidden: a link, or a form's
// bare fields. Free text may repeat a value without its name.
func (c *call) withoutWords(method string, params *jsontree.Node) *jsontree.Node {
	if method != source.Elicit {
		return jsontree.NewObject()
	}
	bare := only(params, "mode", "url", "elicitationId")
	form := params.Get("requestedSchema")
	if form == nil {
		return bare
	}
	fields := jsontree.NewObject()
	for name, field := range form.Get("properties").Members {
		if c.hidesField(name) {
			fields.Set(name, only(field, "type", "format"))
		} else {
			fields.Set(name, bareField(field))
		}
	}
	return bare.Set("requestedSchema", only(form, "type", "required").Set("properties", fields))
}

// bareField keeps the values that a form's field can have. A choice gets its value for a title.
func bareField(field *jsontree.Node) *jsontree.Node {
	bare := only(field, "type", "format", "enum", "const", "default", "minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems")
	if value := field.Get("const"); value != nil {
		bare.Set("title", jsontree.NewString(value.Scalar()))
	}
	if items := field.Get("items"); items != nil {
		bare.Set("items", bareField(items))
	}
	for _, name := range []string{"oneOf", "anyOf"} {
		var choices []*jsontree.Node
		for _, choice := range field.Get(name).Items() {
			choices = append(choices, bareField(choice))
		}
		if choices != nil {
			bare.Set(name, jsontree.NewArray(choices...))
		}
	}
	return bare
}

// only returns an object with just the named members of n.
func only(n *jsontree.Node, names ...string) *jsontree.Node {
	kept := jsontree.NewObject()
	for name, member := range n.Members {
		if slices.Contains(names, name) {
			kept.Set(name, member)
		}
	}
	return kept
}

// scrubQuestion applies the field rules to the words and the data of a question. The
// names that MCP gives its parts stay, as do those of a form's fields, which the answer needs.
func (c *call) scrubQuestion(n *jsontree.Node) {
	for _, item := range n.Items() {
		c.scrubQuestion(item)
	}
	for name, member := range n.Members {
		switch name {
		case "message", "text", "systemPrompt", "title", "description", "default":
			if member.Is(jsontree.String) {
				*member = *jsontree.NewString(c.shownText(member.Text))
				continue
			}
		case "input", "structuredContent", "_meta":
			shown, err := jsontree.Parse(c.shownData(member.JSON()), jsontree.Lenient, jsontree.MaxResultDepth)
			if err != nil {
				shown = jsontree.NewObject()
			}
			*member = *shown
			continue
		case "properties":
			for field, schema := range member.Members {
				if c.hidesField(field) {
					schema.Take("default")
				}
				c.scrubQuestion(schema)
			}
			continue
		}
		c.scrubQuestion(member)
	}
}

// hidesField reports whether the field rules would remove a value that stood under the name.
func (c *call) hidesField(name string) bool {
	const value = `"some-value"`
	return !strings.Contains(string(c.shownData(fmt.Appendf(nil, "{%s:%s}", jsontree.AppendString(nil, name), value))), value)
}

// relayable reports whether an answer is to a kind of question that the source may ask.
func (c *call) relayable(answer json.RawMessage) bool {
	var has struct{ Action, Role, Roots json.RawMessage }
	if json.Unmarshal(answer, &has) != nil {
		return false
	}
	relayed := c.compiled.Route.Relayed
	return relayed&source.Answering != 0 && (has.Action == nil || relayed&source.ElicitsForms != 0) &&
		(has.Role == nil || relayed&source.Samples != 0) && (has.Roots == nil || relayed&source.ListsRoots != 0)
}

func isObject(text json.RawMessage) bool {
	return json.Valid(text) && jsontree.Root(text).Kind() == jsontree.Object
}
