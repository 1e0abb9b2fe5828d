mod reading;
mod shapes;
