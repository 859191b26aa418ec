package serve

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/mcpgov/mcpgov/internal/source"
)

func (c *call) Ask(ctx context.Context, q source.Question) (json.RawMessage, error) {
	if c.request.Ask == nil {
		return nil, errors.New("the client cannot be asked")
	}
	return c.request.Ask(ctx, q)
}

func (c *call) Continuation() source.Continuation { return source.Continuation{} }
