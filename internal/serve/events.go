package serve

import "github.com/mcpgov/mcpgov/internal/source"

func (c *call) Client() source.Client {
	client := c.request.Client
	client.Can &= c.compiled.Route.Relayed
	return client
}

func (c *call) Notify(event source.Event) {
	if c.request.Notify != nil {
		c.request.Notify(event)
	}
}
