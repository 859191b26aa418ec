package serve

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/shape/uri"
	"github.com/mcpgov/mcpgov/internal/source"
)

// itemCopies is for an item's result: as it came, as a tree, under the rules, and as it is written.
const itemCopies = 4

// resultMember returns the member that the result of the call's method must have, and its kind.
func (c *call) resultMember() (string, jsontree.Kind) {
	switch c.request.Method {
	case GetPrompt:
		return "messages", jsontree.Array
	case Complete:
		return "completion", jsontree.Object
	}
	return "contents", jsontree.Array
}

// translateItem is [call.translate] for an item, whose results are the whole result of its method.
// That is made anew, so that nothing else passes, such as leave to cache it for everyone.
func (c *call) translateItem(ctx context.Context, reply *source.Reply) (*answer, error) {
	if err := c.Reserve(ctx, int64(itemCopies*len(reply.JSON)+ValueBytes*jsontree.CountValues([]byte(reply.JSON)))); err != nil {
		return nil, err
	}
	name, kind := c.resultMember()
	given, err := jsontree.Parse(reply.JSON, jsontree.InvalidUTF8, jsontree.MaxResultDepth)
	if err != nil || !given.Get(name).Is(kind) && (!given.Is(jsontree.Object) || !given.Get(name).Is(jsontree.Null)) {
		return nil, source.Unreadable("the response is no result of " + string(c.request.Method))
	}
	result, screened := jsontree.NewObject(), given.Get(name)
	switch c.request.Method {
	case GetPrompt:
		if description := given.Get("description"); description.Is(jsontree.String) && !c.mentionsHidden(description.Text) {
			result.Set("description", description)
		}
		screened, err = c.screenMessages(ctx, screened.Items())
	case Complete:
		screened = c.screenCompletion(ctx, screened)
	default:
		screened, err = c.screenContents(ctx, screened.Items())
	}
	if err != nil {
		return nil, err
	}
	if result.Set(name, screened); given.Has("_meta") {
		setMeta(result, c.passedMeta(given.Get("_meta").JSON()))
	}
	a := &answer{provenance: c.provenance(c.compiled.Origin)}
	a.setResults(result.JSON())
	c.removeCredential(a)
	return a, nil
}

func (c *call) screenMessages(ctx context.Context, messages []*jsontree.Node) (*jsontree.Node, error) {
	for i, message := range messages {
		content := message.Get("content")
		if !content.Is(jsontree.Object) {
			return nil, source.Unreadable("a message of the prompt has no content")
		}
		if !c.passes(ctx, content.Get("uri").Str(), content.Get("resource").Get("uri").Str()) {
			content = jsontree.NewObject().Set("type", jsontree.NewString("text")).Set("text", jsontree.NewString(withheldText))
		}
		for _, part := range []*jsontree.Node{content, content.Get("resource")} {
			if err := c.applyRules(part); err != nil {
				return nil, err
			}
		}
		messages[i] = jsontree.NewObject().Set("role", jsontree.NewString(message.Get("role").Str())).Set("content", content)
	}
	return jsontree.NewArray(messages...), nil
}

func (c *call) screenContents(ctx context.Context, contents []*jsontree.Node) (*jsontree.Node, error) {
	kept, sent := contents[:0], uri.Normal(c.item.URI)
	for _, part := range contents {
		switch named := part.Get("uri").Str(); {
		case !part.Is(jsontree.Object):
			return nil, source.Unreadable("the contents of the resource are no objects")
		case named != "" && uri.Normal(named) != sent:
			if !c.view.Embeds(ctx, c.tool, named) {
				continue
			}
		case named == "" || c.item.name != c.request.Tool: // The value that a rule fills in is not the caller's to see.
			part.Set("uri", jsontree.NewString(c.request.Tool))
		}
		if err := c.applyRules(part); err != nil {
			return nil, err
		}
		kept = append(kept, part)
	}
	return jsontree.NewArray(kept...), nil
}

// applyRules puts a content block, or the contents of a resource, under the field rules. It may be absent.
func (c *call) applyRules(part *jsontree.Node) error {
	s, text := c.compiled.Shape, part.Get("text")
	c.NoteSecrets([]byte(text.Str()))
	if !part.Is(jsontree.Object) || !s.HidesNames() && !s.Rewrites() {
		return nil
	}
	if part.Has("_meta") {
		setMeta(part, c.passedMeta(part.Get("_meta").JSON()))
	}
	switch {
	case s.Rewrites() && (text != nil || part.Has("blob") || part.Has("data")):
		rewritten, _, err := s.Response(nil, []byte(text.Str()))
		if err != nil || part.Has("blob") {
			return source.Unreadable("the result has no JSON text for the response rules to apply to")
		}
		part.Set("text", jsontree.NewString(string(rewritten)))
	case c.mentionsHidden(part.Get("title").Str() + " " + part.Get("description").Str()), c.blobMentionsHidden(part):
		return mayHoldHidden()
	case text != nil:
		kept, err := c.textWithoutHidden([]byte(text.Str()))
		if err != nil {
			return err
		}
		part.Set("text", jsontree.NewString(kept))
	}
	return nil
}

func (c *call) mentionsHidden(text string) bool {
	return c.compiled.Shape.HidesNames() && c.compiled.Shape.Mentions([]byte(text))
}

// blobMentionsHidden is for text that a server has sent as bytes.
func (c *call) blobMentionsHidden(part *jsontree.Node) bool {
	if !part.Has("blob") || source.IsMedia(part.Get("mimeType").Str()) {
		return false
	}
	blob, err := base64.StdEncoding.DecodeString(part.Get("blob").Str())
	return err != nil || c.compiled.Shape.Mentions(blob)
}

// passedMeta returns what passes of a server's _meta, or nil: neither the protocol's own members,
// which speak of the other connection, nor hidden fields.
func (c *call) passedMeta(meta json.RawMessage) json.RawMessage {
	s := c.compiled.Shape
	if len(meta) == 0 || meta[0] != '{' || s.Rewrites() {
		return nil
	}
	passed := []byte("{")
	for name, value := range jsontree.Root(meta).Members {
		// A client that followed the server's challenge would send the gateway a token of that server's.
		if key := string(name.Chars()); !strings.HasPrefix(key, "io.modelcontextprotocol/") && key != "mcp/www_authenticate" {
			passed = append(append(append(append(passed, name.Raw()...), ':'), value.Raw()...), ',')
		}
	}
	if len(passed) == len("{") {
		return nil
	}
	c.NoteSecrets(meta)
	passed, _, _ = s.Response(nil, jsontree.AppendClose(passed, '}')) // A failure gives nil.
	return passed
}

func setMeta(object *jsontree.Node, meta json.RawMessage) {
	object.Take("_meta")
	if parsed, err := jsontree.Parse(meta, jsontree.Lenient, jsontree.MaxResultDepth); err == nil {
		object.Set("_meta", parsed)
	}
}

// checkItemAnswer fails an answer that interceptors have left as no result of the method.
func (c *call) checkItemAnswer(a *answer) *failure {
	if c.item == nil {
		return nil
	}
	name, kind := c.resultMember()
	if member := jsontree.Root(a.results()).Get(name); !member.Exists() || member.Kind() != kind {
		return c.failureOf(source.Unreadable("an interceptor has left the result without its " + name))
	}
	return nil
}

// Parts returns the messages of a prompt, or the contents of a resource.
func (r *Result) Parts() (parts []json.RawMessage) {
	if r.Object == nil {
		return nil
	}
	for _, name := range []string{"messages", "contents"} {
		if list := jsontree.Root(r.Object).Get(name); list.Exists() {
			for _, part := range list.Items {
				parts = append(parts, slices.Clip(part.Raw()))
			}
		}
	}
	return parts
}
