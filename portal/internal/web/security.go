package web

func (s *site) routeSecurity() {}
