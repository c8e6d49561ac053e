#error "oneMath's own header of this name must be hidden"
