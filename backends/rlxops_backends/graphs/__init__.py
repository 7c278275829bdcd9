"""What the back ends share that build a graph of another library's ops."""
